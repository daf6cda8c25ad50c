"""The spreadsheet round trip: questions go out in a sheet, and come back with answers."""

from askless.sheets.asking import write_matches, write_questions
from askless.sheets.telling import Told, refuse_to_overwrite, tell

__all__ = ["Told", "refuse_to_overwrite", "tell", "write_matches", "write_questions"]
