"""Job scripts. dask-jobqueue writes each batch system's directives, and knows how to send a script to it.

No path goes into a directive, where each system has its own escapes: a job is sent from its run's folder, and names
its files from there. In the body, everything but the profile's `setup` is quoted, and stays on its line.
"""

import json
import math
import os
import shlex
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
lazy from unittest.mock import patch

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, write_text
from mtpipe.workflow.grid import queues
from mtpipe.workflow.grid.records import DRIVER, SUBMITTED, RunFolder
from mtpipe.workflow.profiles import Profile, seconds, size

_BASH = "#!/usr/bin/env bash"
_CONDOR_DISK = "1GB"  # of its sandbox


def quote(text: PathLike) -> str:
    """One word of Bash. A newline is escaped, since some systems take any line of a script for a directive."""
    word = os.fspath(text)
    if word.isprintable():
        return shlex.quote(word)
    plain = {code: chr(code) for code in range(32, 127) if chr(code) not in "'\\"}
    return "$'" + "".join(plain.get(code, f"\\x{code:02x}") for code in os.fsencode(word)) + "'"


def _python(profile: Profile, module: str, *arguments: str) -> str:
    return " ".join(map(quote, (profile.python or sys.executable, "-P", "-m", module, *arguments)))


def _preamble(profile: Profile, **variables: str | None) -> list[str]:
    """Most systems pass on no environment. Only what finds the same mtpipe is written here, and so no secret."""
    variables["MTPIPE_CACHE"] = os.environ.get("MTPIPE_CACHE")
    variables["PYTHONPATH"] = None if profile.python else os.environ.get("PYTHONPATH")
    exports = [f"export {name}={quote(value)}" for name, value in variables.items() if value]
    return [*exports, *profile.setup]


def worker_body(profile: Profile, order: dict[str, Any]) -> list[str]:
    """`order` is what `grid.worker` is to do. Bash counts the time that set-up has taken."""
    command = _python(profile, "mtpipe.workflow.grid", "work", json.dumps(order))
    here = f"cd {quote(Path.cwd())} 2>/dev/null"  # for set-up lines; a node need not have this folder
    return [here, *_preamble(profile, **profile.environment(profile.cores)), f'exec {command} "$SECONDS"']


def driver_body(profile: Profile, folder: RunFolder, arguments: Sequence[str]) -> list[str]:
    """The shell outlives the driver, however that ends, to clear up and to note its exit status."""
    noted = f'"${SUBMITTED}"/{folder.exit_status.name}'
    return [
        f"cd {quote(Path.cwd())} || exit",
        *_preamble(profile, **{SUBMITTED: str(folder.path)}),
        f"rm -f {noted}",  # a job may be started again
        "trap : INT TERM",
        _python(profile, "mtpipe", *arguments),
        "status=$?",
        f'{_python(profile, "mtpipe.workflow.grid", "sweep")} "${SUBMITTED}"',
        f"echo $status >{noted}.new && mv {noted}.new {noted}",
        "exit $status",
    ]


def _options(profile: Profile, name: str, out: str, cores: int, memory: int, limit: int) -> dict[str, Any]:
    """Those that differ between dask-jobqueue's classes."""
    clock = f"{limit // 3600:02}:{limit // 60 % 60:02}:{limit % 60:02}"
    usual = {"queue": profile.queue, "walltime": clock}
    match profile.kind:
        case "slurm":
            own, extra = usual | {"account": profile.account}, [f"-o {out}"]
        case "pbs":
            own, extra = usual | {"account": profile.account}, [f"-o {out}", "-j oe", "-S /bin/bash"]
        case "lsf":
            minutes = str(math.ceil(limit / 60))
            own, extra = usual | {"project": profile.account, "walltime": minutes}, [f"-o {out}"]
        case "sge":  # a request is for each slot; h_vmem would count mapped files
            own = usual | {
                "project": profile.account,
                "resource_spec": f"mem_free={math.ceil(memory / cores / 2**20)}M",
            }
            extra = [f"-o {out}", "-S /bin/bash", *[f"-pe {profile.parallel_environment} {cores}"] * (cores > 1)]
        case _:
            commands = {"batch_name": name, "output": out, "error": out, "should_transfer_files": "NO"}
            commands["periodic_remove"] = f"JobStatus == 2 && time() - EnteredCurrentStatus > {limit}"
            commands |= {"accounting_group": profile.account} if profile.account else {}
            commands |= {key.strip(): value.strip() for key, _, value in (x.partition("=") for x in profile.directives)}
            return {"disk": _CONDOR_DISK, "job_extra_directives": commands}
    return own | {"job_extra_directives": [*extra, *profile.directives]}


@cache
def _job_class(kind: str) -> Any:
    import_module("distributed")
    with patch("signal.signal"):  # on import, dask-jobqueue makes Ctrl-C exit with status 0, or fails in a thread
        from dask_jobqueue import htcondor, lsf, pbs, sge, slurm
    classes = (slurm.SLURMJob, sge.SGEJob, pbs.PBSJob, lsf.LSFJob, htcondor.HTCondorJob)
    return next(one for one in classes if one.config_name == kind)


class JobScript:
    """The files of one job: the driver, or some workers."""

    def __init__(self, profile: Profile, folder: RunFolder, job: str, body: list[str], cores: int = 1) -> None:
        self._kind, self._folder = profile.kind, folder
        text = "\n".join([f"exec >>{quote(folder.log(job))} 2>&1 || exit", *body])
        self.files = {f"{job}.sh": f"{_BASH}\n{text}\n"}  # the last is the one to send
        if profile.kind not in queues.KINDS:
            return
        name, memory, time = (
            (folder.driver_job, size(profile.driver_memory), profile.driver_walltime)
            if job == DRIVER
            else (folder.worker_jobs, profile.job_memory(), profile.walltime)
        )
        # Slurm expands patterns even in the folder that a relative name starts from. The job's own log is unaffected.
        out = os.devnull if set(str(folder.path.resolve())) & set("%\\$") else folder.queue_log(job).name
        self._job = _job_class(profile.kind)(
            name=name,
            job_name=name,
            cores=cores,
            processes=cores,
            memory=memory,
            shebang=_BASH,
            job_script_prologue=[],
            **_options(profile, name, out, cores, memory, seconds(time)),
        )
        # HTCondor takes a description and not a script. It would expand macros in a body that was written there.
        separate = profile.kind == "htcondor"
        self._job._command_template = f"exec bash {job}.sh" if separate else text
        self.files[f"{job}.sub" if separate else f"{job}.sh"] = self._job.job_script()

    def write(self) -> Path:
        for name, text in self.files.items():
            write_text(self._folder.path / name, text)
        return self._folder.path / name

    def submit(self) -> str:
        """Returns the job's number."""
        path, command = self.write(), shlex.split(self._job.submit_command)
        with path.open("rb") as script:  # LSF reads directives only from its standard input
            answer = queues.call(*command, *[path.name] * (self._kind != "lsf"), stdin=script, cwd=path.parent)
        try:
            return str(self._job._job_id_from_submit_output(answer))
        except ValueError:
            raise InputError(f"{command[0]} gave no job number, but said: {answer.strip()}") from None
