"""Cluster profiles: what one holds, and how one is found by name."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ByteSize, Field, TypeAdapter, model_validator
lazy from platformdirs import user_config_path

from mtpipe.core.errors import InputError
from mtpipe.core.settings.base import Section
from mtpipe.core.settings.loading import read_toml, validated

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = (_PACKAGE / "profiles", _PACKAGE.parent / "cluster")  # in a wheel, and in a checkout
MOST_WORKERS = 10_000
_WORKERS = {"kind", "workers", "max_workers", "memory", "dashboard_port"}
_REMOTE = _WORKERS | {"cores", "interface", "setup", "python", "scratch"}
_BATCH = _REMOTE | {"account", "walltime", "directives", "driver_memory", "driver_walltime"}
KEYS = {
    "local": _WORKERS | {"scratch"},
    "ssh": _REMOTE | {"hosts", "ssh_config"},
    "htcondor": _BATCH,
    "sge": _BATCH | {"queue", "parallel_environment"},
    **dict.fromkeys(("slurm", "pbs", "lsf"), _BATCH | {"queue"}),
}


def seconds(time: str) -> int:
    match = re.fullmatch(r"(?:(\d{1,3})-)?(\d{1,4}):([0-5]\d):([0-5]\d)", time)
    total = sum(int(n) * unit for n, unit in zip(match.groups("0"), (86400, 3600, 60, 1), strict=True)) if match else 0
    if not total:
        raise ValueError('write a time as HH:MM:SS or D-HH:MM:SS, such as "04:00:00"')
    return total


def size(memory: str) -> int:
    """In bytes. A GB is 2^30 of them, as it is to batch systems."""
    if not (match := re.fullmatch(r"([1-9]\d*(?:\.\d+)?) ?([MGT])(?:i?B)?", memory, re.IGNORECASE)):
        raise ValueError('write a size with its unit, such as "4GB" or "500MB"')
    return int(TypeAdapter(ByteSize).validate_python(f"{match[1]}{match[2]}iB"))


def _word(text: str) -> str:
    """Directives have no quoting that all batch systems share, so what goes into one must need none."""
    if not re.fullmatch(r"\w[\w.,:@+/*-]*", text):
        raise ValueError("a name here may hold only letters, digits and . , : @ + / * - _")
    return text


def _line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("give each line as a string of its own")
    return text


Time = Annotated[str, AfterValidator(lambda text: seconds(text) and text)]
Size = Annotated[str, AfterValidator(lambda text: size(text) and text)]
Word = Annotated[str, AfterValidator(_word)]
Line = Annotated[str, AfterValidator(_line)]


class Profile(Section):
    kind: Literal["local", "slurm", "sge", "pbs", "lsf", "htcondor", "ssh"] = Field(
        "local", description="Where workers run."
    )
    workers: int | None = Field(
        None,
        ge=1,
        le=MOST_WORKERS,
        description="How many workers, of one core each. The default fills this machine, each host, or one job.",
    )
    max_workers: int | None = Field(
        None, ge=1, le=MOST_WORKERS, description="Adapt to the tasks that wait, between `workers` and this number."
    )
    dashboard_port: int = Field(0, ge=0, le=65535, description="The dashboard's port on 127.0.0.1; 0 takes a free one.")
    queue: Word | None = Field(None, description="The queue or partition, if not the default one.")
    account: Word | None = Field(None, description="The account or project to charge.")
    cores: int = Field(1, ge=1, le=1024, description="The cores, and so the workers, of each job or host.")
    memory: Size | None = Field(
        None,
        description="What the workers of a job, a host or this machine share. A job's default is 4GB a core.",
    )
    walltime: Time = Field("01:00:00", description="Each job's time limit. Its workers retire before it.")
    driver_memory: Size = Field("4GB", description="The memory of the job that `submit` sends.")
    driver_walltime: Time = Field("24:00:00", description="Its time limit, which must cover the whole run.")
    directives: tuple[Line, ...] = Field((), description="More directives for every job, without their prefix.")
    parallel_environment: Word = Field("smp", description="SGE's name for several cores on one node.")
    hosts: tuple[Word, ...] = Field((), description="The SSH hosts, as HOST or USER@HOST.")
    ssh_config: str | None = Field(None, description="An OpenSSH configuration file, if not `~/.ssh/config`.")
    interface: Word | None = Field(None, description="The network interface of driver and workers, such as ib0.")
    setup: tuple[str, ...] = Field((), description="Lines of Bash that each job runs first.")
    python: str | None = Field(None, description="The Python that jobs run. The default is this one's path.")
    scratch: str | None = Field(None, description="A folder on each node's own disk. The default is the job's $TMPDIR.")

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if unused := self.model_fields_set - KEYS[self.kind]:
            raise ValueError(f'{min(unused)} has no meaning with kind = "{self.kind}". Remove it, or set kind')
        if self.kind == "ssh" and not self.hosts:
            raise ValueError('list the machines, as hosts = ["one", "two"], in a copy: mtpipe cluster show ssh')
        if self.max_workers and self.max_workers < (self.workers or 1):
            raise ValueError("max_workers is less than workers")
        return self

    def job_memory(self) -> int:
        return size(self.memory) if self.memory else self.cores * size("4GB")

    def environment(self, sharing: int) -> dict[str, str]:
        """What tasks are told of where they run. So many workers share the memory."""
        found = {"MTPIPE_SCRATCH": self.scratch} if self.scratch else {}
        if self.memory or "walltime" in KEYS[self.kind]:
            found["MTPIPE_WORKER_MEMORY"] = str(self.job_memory() // sharing)
        return found


def _folders() -> list[Path]:
    shipped = next(filter(Path.is_dir, _SHIPPED), _SHIPPED[0])
    return [Path("cluster").absolute(), user_config_path("mtpipe") / "cluster", shipped]


def profile_names() -> list[str]:
    return sorted({path.stem for folder in _folders() for path in folder.glob("*.toml")})


def find_profile(name: str) -> Path | None:
    """The file that --cluster stands for, if that is a profile. `local`, the default, is always the shipped one."""
    if name.endswith(".toml"):
        return Path(name).absolute()
    folders = _folders()[-1:] if name == "local" else _folders() if re.fullmatch(r"[\w.-]+", name) else []
    return next((path for folder in folders if (path := folder / f"{name}.toml").is_file()), None)


def require_profile(name: str) -> Path:
    if path := find_profile(name):
        return path
    raise InputError(f"There is no profile {name}. Give a .toml file, or one of {', '.join(profile_names())}.")


def load_profile(path: Path, workers: int | None = None) -> Profile:
    """`workers` fixes their number, whatever the file says."""
    document, text = read_toml(path)
    if workers is not None:
        if not 1 <= workers <= MOST_WORKERS:
            raise InputError(f"--workers {workers}: give one worker or more, up to {MOST_WORKERS:,}.")
        document |= {"workers": workers, "max_workers": None}
    return validated(Profile, document, str(path), text)
