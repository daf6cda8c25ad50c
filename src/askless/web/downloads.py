"""The export and the report, as files for the browser to save."""

import shutil
import tempfile
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from askless.data import export
from askless.data.files import Sheet
from askless.result import Result

KINDS = ("csv", "xlsx", "jsonl", "parquet", "report")


def respond(kind: str, result: Result, sheet: Sheet, file: Path) -> Response:
    stem = Path(file.name.removesuffix(".gz")).stem
    folder = Path(tempfile.mkdtemp(prefix="askless-"))
    try:
        if kind == "report":
            from askless import report  # Slow to import, and the first question must not wait.

            path = folder / f"{stem}-report.html"
            with export.whole_or_nothing(path) as draft:
                draft.write(report.render(result, file.name).encode())
        else:
            path = folder / f"{stem}-labelled.{kind}"
            export.write(path, sheet, result.labels, result.source, result.confidence)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))
