"""Dask's dashboard, and its performance report."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
from tornado import web
lazy from distributed.dashboard.scheduler import connect
lazy from distributed.http.utils import get_handlers

from mtpipe.core.files import write_text

log = logging.getLogger(__name__)
LOOPBACK = "127.0.0.1"
_ORIGINS = "distributed.scheduler.dashboard.bokeh-application.allow_websocket_origin"  # by default, any open web page


class _FirstVisit(web.RequestHandler):
    def initialize(self, scheduler: Any) -> None:
        self._scheduler = scheduler

    def get(self) -> None:
        routes = self._scheduler.http_application
        if self.application in routes.applications:
            routes.applications.remove(self.application)
            logging.getLogger("bokeh").setLevel(logging.CRITICAL)  # or its remarks land among the run's messages
            routes.add_application(web.Application(get_handlers(self._scheduler, ["distributed.http.scheduler.info"])))
            port = self._scheduler.http_server.port
            with dask.config.set({_ORIGINS: [f"{LOOPBACK}:{port}", f"localhost:{port}"]}):
                connect(routes, self._scheduler.http_server, self._scheduler)
        self.redirect("/status")


def start_on_first_visit(scheduler: Any) -> None:
    """So that a run that nobody watches does not wait for Bokeh."""
    scheduler.get_task_stream(count=0)  # from now on it keeps tasks' times, so a late visitor sees the earlier stages
    scheduler.http_application.add_application(web.Application([(".*", _FirstVisit, {"scheduler": scheduler})]))


@contextmanager
def performance_report(client: Any, path: Path) -> Iterator[None]:
    """As `distributed.performance_report`, which works only for a process's default client."""
    start = time.time()
    client.get_task_stream(start=0, stop=0)  # the scheduler keeps tasks' times from the first such request
    yield
    text = client.sync(client.scheduler.performance_report, start=start, last_count=0, code="", mode="inline")
    write_text(path, text)
    log.info("Performance report: %s", path)
