"""Keys: which artifact each stage of a system stands for, and why an earlier one no longer does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from pydantic import BaseModel

from mtpipe.core.columns import column_of
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, digest_file, digest_value, location
from mtpipe.core.settings.base import InputPath
from mtpipe.core.settings.loading import Workflow
from mtpipe.core.settings.workflow import Settings
from mtpipe.core.store import Artifact
from mtpipe.core.workdir import WorkDir
from mtpipe.stages.graph import FOR_GIVEN_MODEL, MOVED_FOR_GIVEN_MODEL, NAMES, STAGES, Stage
lazy from mtpipe.stages.given import with_model

Recipe = dict[str, Any]  # all that an artifact is made from, flat, by names that can be shown to the user
KEY_LENGTH = 20


def key_of(recipe: Recipe) -> str:
    return digest_value(recipe)[:KEY_LENGTH]


class Step(NamedTuple):
    """A stage whose inputs are all there."""

    recipe: Recipe
    inputs: dict[str, Path]
    path: Path  # where its artifact is, or will be


def file_digests() -> Callable[[str], str]:
    """Hashes each of the user's files once."""

    @cache
    def digest(path: str) -> str:
        try:
            return digest_file(column_of(path).file)
        except InputError:
            raise
        except Exception as error:  # each kind of URL has errors of its own
            reason = "no such file" if isinstance(error, FileNotFoundError) else str(error).rstrip(".")
            reason = getattr(error, "strerror", None) or reason
            remedy = (
                "Check the URL and the credentials" if "://" in path else "Paths start from the workflow file's folder"
            )
            raise InputError(f"{path} cannot be read: {reason}. {remedy}.") from None

    return digest


class Plan:
    def __init__(self, settings: Settings, workdir: WorkDir, digest: Callable[[str], str]) -> None:
        self.settings, self.workdir, self._digest = settings, workdir, digest
        self.artifacts: dict[str, Artifact] = {}
        self._given: dict[str, Recipe] = {}  # what a given model adds to the recipes of some stages
        if settings.model.config:
            self.settings, self._given = with_model(settings, digest)

    def own(self, stage: Stage) -> Stage:
        """The stage of that name, as this system has it."""
        return FOR_GIVEN_MODEL.get(stage.name, stage) if self._given else stage

    def settings_of(self, stage: Stage) -> Settings:
        """Just the settings that the stage declares, so that it cannot come to depend on others unnoticed."""
        view = SimpleNamespace()
        for key in self.own(stage).reads:
            section, _, name = key.rpartition(".")
            setattr(vars(view).setdefault(section, SimpleNamespace()) if section else view, name, self._value(key))
        return cast(Settings, view)

    def _value(self, key: str) -> Any:
        return reduce(getattr, key.split("."), self.settings)

    def _leaves(self, key: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, InputPath):
            digest, value = self._digest(value), self.workdir.relative(value)
            yield f"file {value}", digest
        if isinstance(value, BaseModel | dict | tuple):
            for name, inner in enumerate(value) if isinstance(value, tuple) else dict(value).items():
                yield from self._leaves(f"{key}.{name}", inner)
        elif key != "data.root":
            yield f"setting {key}", value

    def own_recipe(self, stage: Stage) -> Recipe:
        stage = self.own(stage)
        leaves = (leaf for key in stage.reads for leaf in self._leaves(key, self._value(key)))
        return {"version of the stage": stage.version, **dict(leaves), **self._given.get(stage.name, {})}

    def step(self, stage: Stage) -> Step | None:
        """None while an artifact that the stage needs is missing."""
        stage = self.own(stage)
        recipe, inputs = self.own_recipe(stage), {}
        for need in stage.needs_with(self.settings):
            earlier, _, part = (MOVED_FOR_GIVEN_MODEL.get(need, need) if self._given else need).partition("/")
            if earlier not in self.artifacts:
                return None
            recipe[f"result of {need}"] = self.artifacts[earlier].digest(part)
            inputs[need] = self.artifacts[earlier].path / part
        return Step(recipe, inputs, self.workdir.artifact_path(stage.name, key_of(recipe)))

    def key(self, stage: str) -> str:
        """Of a finished stage."""
        return cast(Step, self.step(stage_named(stage))).path.name

    def find_finished(self, apart_from: frozenset[str] = frozenset()) -> None:
        """Looks up every artifact that is there already."""
        for stage in STAGES:
            step = None if stage.name in apart_from or stage.name in self.artifacts else self.step(stage)
            if step and (artifact := Artifact.open(step.path)):
                self.artifacts[stage.name] = artifact

    def why_stale(self, stage: Stage, earlier: Recipe) -> str:
        """What has changed since the stage was made from the `earlier` recipe."""
        step = self.step(stage)
        now = step.recipe if step else self.own_recipe(stage)
        names = [name for name in now | earlier if step or not name.startswith("result of")]
        changed = [name for name in names if now.get(name) != earlier.get(name)]
        if changed:
            return f"the {changed[0]} changed" + (f", and {len(changed) - 1} more" if changed[1:] else "")
        waiting = [name for name in NAMES if name in stage.after(self.settings) and name not in self.artifacts]
        return "its files are missing or cut short" if step else f"it follows {' and '.join(waiting)}"


def stage_named(name: str) -> Stage:
    if name not in NAMES:
        raise InputError(f"There is no stage {name}. The stages are {', '.join(NAMES)}.")
    return STAGES[NAMES.index(name)]


def with_ancestors(name: str, settings: Settings) -> set[str]:
    return {name}.union(*(with_ancestors(earlier, settings) for earlier in stage_named(name).after(settings)))


@dataclass(frozen=True)
class Selection:
    """The stages that a run is asked for."""

    until: str | None
    only: str | None
    forced: frozenset[str]

    @staticmethod
    def of(until: str | None, only: str | None, force: str | Iterable[str]) -> Selection:
        if until and only:
            raise InputError("Give --until or --only, not both.")
        stage_named(until or only or NAMES[-1])
        forced = {stage_named(name).name for name in ([force] if isinstance(force, str) else force)}
        return Selection(until, only, frozenset(forced))

    def wanted(self, settings: Settings) -> set[str]:
        return {self.only} if self.only else with_ancestors(self.until, settings) if self.until else set(NAMES)


def default_workdir(workflow: PathLike) -> Path:
    """The workflow's own folder if `train` or `demo` put it there, else work/NAME."""
    path = location(workflow)
    return path.parent if path.name == "workflow.toml" and WorkDir(path.parent).exists() else Path("work", path.stem)


def make_plans(workflow: Workflow, workdir: WorkDir, selection: Selection) -> dict[str, Plan]:
    """Reads all the user's files once, so that a missing one is found before any work starts."""
    digest = file_digests()
    plans = {name: Plan(settings, workdir, digest) for name, settings in workflow.systems.items()}
    for plan in plans.values():
        if outside := selection.forced - selection.wanted(plan.settings):
            raise InputError(f"--force {min(outside)}: that stage is outside --until or --only. Leave one of them out.")
        plan.find_finished(apart_from=selection.forced)
        if selection.only and not plan.step(stage := stage_named(selection.only)):
            missing = " and ".join(name for name in NAMES if name in stage.after(plan.settings) - plan.artifacts.keys())
            raise InputError(f"--only {stage.name}: {missing} is missing or stale. Use --until {stage.name}.")
    return plans
