"""The export and the report, as files for the browser to save."""

import shutil
import tempfile
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from askless.data import export, xlsx
from askless.data.files import named_after
from askless.data.sheet import Sheet
from askless.errors import InputError
from askless.job.result import Result, write_result


def kinds(sheet: Sheet) -> list[str]:
    forms = ["csv", "xlsx", "jsonl", "parquet", *(["ris"] if sheet.references else []), "report"]
    try:
        xlsx.check_shape(len(sheet), sheet.table.num_columns)
    except InputError:
        forms.remove("xlsx")
    return forms


def respond(kind: str, result: Result, sheet: Sheet, file: Path) -> Response:
    folder = Path(tempfile.mkdtemp(prefix="askless-"))
    try:
        if kind == "report":
            from askless import report  # Slow to import, and the first question must not wait.

            path = folder / named_after(file, "report.html").name
            with export.whole_or_nothing(path) as draft:
                draft.write(report.render(result, file.name).encode())
        else:
            path = folder / named_after(file, f"labelled.{kind}").name
            write_result(path, sheet, result)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))
