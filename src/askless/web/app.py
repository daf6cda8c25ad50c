"""Routes: the page's files, a POST for each thing that the expert can do, images and downloads."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from askless.data.sheet import Sheet
from askless.errors import AsklessError, ProjectError
from askless.labeler import Labeler
from askless.web import downloads, pictures
from askless.web.desk import Desk
from askless.web.door import Door
from askless.web.form import Form
from askless.web.lookup import Lookup
from askless.web.rows import Rows


def create_app(labeler: Labeler, sheet: Sheet, file: Path, door: Door) -> ASGIApp:
    # Windows may have .js on record as plain text, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    pictured = pictures.shown_columns(labeler.pool, labeler.columns)
    shown = [i for i in pictured if labeler.pool.names[i] not in labeler.hidden]
    rows = Rows(labeler, shown)
    kinds = downloads.kinds(sheet)
    # Someone who gives no name is the user who started the server, unless the link is shared.
    desk = Desk(labeler, rows, file.name, kinds, nameless="guest" if door.secret else "")
    handlers = desk.handlers() | Lookup(labeler, rows).handlers()

    async def act(request: Request) -> Response:
        if (handler := handlers.get(request.path_params["name"])) is None:
            raise HTTPException(404)
        form = Form(await request.body())
        return JSONResponse(await run_in_threadpool(handler, form))

    def download(request: Request) -> Response:
        if (kind := request.path_params["kind"]) not in kinds:
            raise HTTPException(404)
        return downloads.respond(kind, labeler.result(), sheet, file)

    def image(request: Request) -> Response:
        return pictures.respond(labeler.pool, shown, **request.path_params)

    app = Starlette(
        routes=[
            Route("/api/{name}", act, methods=["POST"]),
            Route("/download/{kind}", download),
            Route("/image/{row:int}/{column:int}/{size}", image),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        exception_handlers={AsklessError: _explain, ClientDisconnect: _explain},
    )
    return door.guard(app)


def _explain(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 503 if isinstance(error, ProjectError) else 400)
