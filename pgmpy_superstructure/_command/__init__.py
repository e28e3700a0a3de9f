"""The steps of the `superstructure` command. Only `flags`, `settings` and `console` are quick to import."""
