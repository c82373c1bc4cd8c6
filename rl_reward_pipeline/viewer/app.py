"""The viewer's addresses."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from rl_reward_pipeline.core.errors import RewardPipelineError, StoreError
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.reports.pages import chart_library
from rl_reward_pipeline.reports.report_files import PAGE, is_someone_elses
from rl_reward_pipeline.survey.documents.writer import SCRIPT
from rl_reward_pipeline.viewer.answers import CHARTS, Answers
from rl_reward_pipeline.viewer.guard import OwnPagesOnly

_Endpoint = Callable[[Request], Awaitable[Response]]
_LARGEST_BODY = 20_000_000


class Viewer:
    """Without `labels_file`, labels go into the project's store."""

    def __init__(self, project: Project, labels_file: Path | None = None) -> None:
        self._project = project
        self.answers = answers = Answers(project, labels_file)
        self.app = Starlette(
            routes=[
                Route("/", self._page),
                Route(f"/{PAGE}", self._page),
                Route(f"/{CHARTS}", _charts),
                Route("/api/runs", self._reading(answers.runs)),
                Route("/api/run", self._reading(answers.run)),
                Route("/api/change", self._reading(answers.change)),
                Route("/api/labels", self._reading(answers.labels)),
                Route("/api/next", self._posted(answers.next_to_label), methods=["POST"]),
                Route("/api/label", self._posted(answers.set_label), methods=["POST"]),
                Route("/api/import", self._posted(answers.import_labels), methods=["POST"]),
                Route("/{name:path}", self._document),
            ],
            middleware=[Middleware(OwnPagesOnly)],
            exception_handlers={RewardPipelineError: _refused, msgspec.DecodeError: _refused},
        )

    def _page(self, _: Request) -> Response:
        return HTMLResponse(self.answers.page())

    def _document(self, request: Request) -> Response:
        """The survey's pages: only files in the reports' folder that we wrote ourselves."""
        folder, name = self._project.config.reports_dir.resolve(), request.path_params["name"]
        try:
            file = (folder / name).resolve()
            is_ours = file.is_relative_to(folder) and file.suffix == ".html" and file.is_file()
            if is_ours and not is_someone_elses(file):
                return HTMLResponse(file.read_bytes())
            if name == SCRIPT and file.parent == folder:  # the research report links to it
                return PlainTextResponse(file.read_bytes())
        except (OSError, ValueError):  # a name that no file can have
            pass
        hint = " `rl-reward run` writes the survey's pages." if name.endswith(".html") else ""
        raise HTTPException(404, f"The viewer has no such page; it starts at /.{hint}")

    def _reading(self, answer: Callable[[Mapping[str, str]], object]) -> _Endpoint:
        async def endpoint(request: Request) -> Response:
            self._project.require_store()
            return _json(await run_in_threadpool(answer, dict(request.query_params)))

        return endpoint

    def _posted(self, answer: Callable[[bytes], object]) -> _Endpoint:
        async def endpoint(request: Request) -> Response:
            self._project.require_store()
            if int(request.headers.get("content-length", _LARGEST_BODY)) >= _LARGEST_BODY:
                raise HTTPException(413, "That is too large. Name it under [evaluation] labels.")
            return _json(await run_in_threadpool(answer, await request.body()))

        return endpoint


def _charts(_: Request) -> Response:
    return Response(chart_library(), media_type="text/javascript")


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def _refused(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503 if isinstance(error, StoreError) else 400)
