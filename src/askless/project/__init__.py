"""Keeping a job's log in one SQLite file, and finding its rows again in the data."""

from pathlib import Path


def beside(data_file: Path) -> Path:
    """Return where the project for a data file lives, unless the user says otherwise."""
    return data_file.with_name(f"{data_file.name}.askless")
