"""The console: static files, which call the API as any client does."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).parent
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class _Revalidated(StaticFiles):
    """Or a browser would mix the files of two releases."""

    def file_response(self, *arguments: object, **options: object) -> Response:
        response = super().file_response(*arguments, **options)  # type: ignore[arg-type]
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_console(app: FastAPI, auth: str) -> None:
    page = (_FOLDER / "index.html").read_text("utf-8").replace("{auth}", auth)

    async def show_console(request: Request) -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"})

    async def lead_there(request: Request) -> Response:
        return RedirectResponse("/ui")

    for path, endpoint in (("/", lead_there), ("/ui", show_console), ("/ui/", show_console)):
        app.add_route(path, endpoint, include_in_schema=False)
    app.mount("/ui/static", _Revalidated(directory=_FOLDER / "static"))
