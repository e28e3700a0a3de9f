"""Files in and out: readers of tables, stored formats, exports, and writing into a user's folder."""
