"""A flag's COLUMN=VALUE. Both the name and the value may hold "=", as in age=<=40."""

from collections.abc import Container

from .reading.delimited import tidy_name


def split_assignment(item: str, columns: Container[str]) -> tuple[str, str]:
    """At the first "=" that follows a column's name, or else at the first of all. The item must have one."""
    splits = [(tidy_name(item[:at]), item[at + 1 :].strip()) for at, mark in enumerate(item) if mark == "="]
    return max(splits, key=lambda split: split[0] in columns)
