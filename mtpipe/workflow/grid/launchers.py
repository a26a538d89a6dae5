"""Starting and stopping worker jobs: through a batch system, or on SSH hosts."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from distributed.deploy.ssh import Process

from mtpipe.workflow.grid import queues
from mtpipe.workflow.grid.fitness import installation
from mtpipe.workflow.grid.records import RunFolder
from mtpipe.workflow.grid.scripts import JobScript, worker_body
from mtpipe.workflow.profiles import Profile, seconds

_LOGIN_S = 30


class Launcher(Protocol):
    def start(self, job: str, cores: int) -> str:
        """Returns the name by which the user and `states` know the job."""

    def states(self) -> dict[str, str]:
        """Of the jobs that have not ended."""

    def cancel(self, ids: Iterable[str]) -> None: ...


def job_script(
    profile: Profile, folder: RunFolder, job: str, cores: int, scheduler: str, mark: str | None
) -> JobScript | str:
    """For an SSH host it is bare text, which reads the key from its standard input."""
    batch = profile.kind in queues.KINDS
    order = {"job": job, "cores": cores, "scheduler": scheduler, "interface": profile.interface, "mark": mark}
    order |= {"key": str(folder.key) if batch else None, "walltime": seconds(profile.walltime) if batch else None}
    body = worker_body(profile, order | {"installation": installation()})
    return JobScript(profile, folder, job, body, cores) if batch else "\n".join(body)


class Batch:
    def __init__(self, profile: Profile, folder: RunFolder, script: Callable[[str, int], Any]) -> None:
        self._kind, self._name, self._script = profile.kind, folder.worker_jobs, script

    def start(self, job: str, cores: int) -> str:
        return str(self._script(job, cores).submit())

    def states(self) -> dict[str, str]:
        return queues.states(self._kind, self._name)

    def cancel(self, ids: Iterable[str]) -> None:
        queues.cancel(self._kind, ids)


class _Session(Process):
    """Dask's own SSH worker would put its settings, and so the key, on a command line that other users can read."""

    async def open(self, host: str, config: str | None, script: str, log: Path) -> None:
        import asyncssh

        user, _, name = host.rpartition("@")
        options = {"username": user or (), "config": [Path(config).expanduser()] if config else ()}
        try:
            self.connection = await asyncssh.connect(name, connect_timeout=_LOGIN_S, keepalive_interval=60, **options)
            self.proc = await self.connection.create_process(
                "bash -s", input=script, stdout=log.open("wb", buffering=0), stderr=asyncssh.STDOUT
            )
        except (asyncssh.Error, OSError, ValueError) as error:
            reason = str(error) or "it does not answer"
            raise queues.QueueError(f"Cannot log in to {host}: {reason}. `ssh {host}` must work unasked.") from None
        self.ended = asyncio.create_task(self.proc.wait_closed())
        await self.start()

    async def close(self) -> None:
        """A job that gets no signal, from an older server, still ends when the scheduler does."""
        with suppress(OSError):  # it has ended
            self.proc.terminate()
        self.proc = None  # or Dask would kill it before it has cleared up
        await super().close()


class Hosts:
    def __init__(
        self, profile: Profile, folder: RunFolder, script: Callable[[str, int], Any], sync: Callable[..., Any]
    ) -> None:
        self._profile, self._folder, self._script, self._sync = profile, folder, script, sync
        self._sessions: dict[str, _Session] = {}
        self._load: Counter[str] = Counter()  # jobs that each host has, or has failed at

    def start(self, job: str, cores: int) -> str:
        host = min(self._profile.hosts, key=lambda host: self._load[host] / self._profile.hosts.count(host))
        self._load[host] += 1
        # In braces, Bash reads the whole script before a set-up line can take any of it for its own input.
        script = f"{{\n{self._script(job, cores)} <<'KEY'\n{self._folder.key.read_text()}KEY\n}} </dev/null\n"
        session = _Session()
        self._sync(session.open, host, self._profile.ssh_config, script, self._folder.log(job))
        self._sessions[f"{job} on {host}"] = session
        return f"{job} on {host}"

    def states(self) -> dict[str, str]:
        self._close([name for name, session in self._sessions.items() if session.ended.done()])
        return dict.fromkeys(self._sessions, "starting")

    def cancel(self, ids: Iterable[str]) -> None:
        for name in ids:
            self._load[name.partition(" on ")[2]] -= name in self._sessions
        self._close(ids)

    def _close(self, ids: Iterable[str]) -> None:
        for name in self._sessions.keys() & set(ids):
            self._sync(self._sessions.pop(name).close)
