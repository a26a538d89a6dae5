"""Where a model's parts are: in a work directory's artifacts, in an exported folder, or in the cache of conversions."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mtpipe.core.errors import InputError
from mtpipe.core.files import read_json
from mtpipe.core.store import Artifact, check_format
from mtpipe.core.workdir import System, WorkDir
from mtpipe.model.checking import MANIFEST, check_export
lazy from mtpipe.model.imported import converted

HEADER = "model.json"
COMBINATION = "combination.json"  # in the folder of several systems that translate as one
REFERENCES = "references.parquet"  # beside it: those of its test set
WEIGHTS = "weights/weights.json"  # in the tune stage's artifact
_SIGNS_OF_DAMAGE = (OSError, ValueError, KeyError, TypeError, AttributeError)
_CONFIGS = ("cdec.ini", "moses.ini", "joshua.config")


class ModelFiles(NamedTuple):
    text: Path  # a TextPipeline
    vocab: Path
    grammar: Path  # packed
    lm: Path  # a KenLM binary

    @staticmethod
    def of_artifacts(folders: Mapping[str, Path]) -> ModelFiles:
        return ModelFiles(
            folders["prepare/text"], folders["prepare/vocab"], folders["pack"], folders["lm"] / "lm.binary"
        )

    @staticmethod
    def exported(folder: Path) -> ModelFiles:
        return ModelFiles(folder / "text", folder / "vocab", folder / "grammar", folder / "lm.binary")

    def starting_weights(self) -> dict[str, float]:
        """Those that another toolkit's model came with; none for a trained one."""
        return dict(read_json(self.grammar / "grammar.json").get("weights", {}))


class StoredModel(NamedTuple):
    files: ModelFiles
    weights: dict[str, float]
    decode: dict[str, Any]  # the settings of that section


def find_model(name: str | os.PathLike[str]) -> StoredModel:
    """`name` is WORKDIR, WORKDIR:VARIANT, an exported model, or the config of another toolkit's model."""
    if is_combination(name):
        raise not_one_model(name)
    folder = Path(name).absolute()
    config = None if (folder / HEADER).is_file() else _config(Path(name))
    if config:
        folder = converted(config)
    try:
        if not any((folder / sign).is_file() for sign in (HEADER, MANIFEST)):
            return in_workdir(_system(name))
        header = read_json(folder / HEADER)
        check_format(header, folder / HEADER)
        if not config:
            check_export(folder)
        return StoredModel(ModelFiles.exported(folder), header["weights"], header["decode"])
    except _SIGNS_OF_DAMAGE as error:
        raise damaged(name, error) from None


def _system(name: str | os.PathLike[str]) -> System:
    if not WorkDir.at(path := System.split(name)[0]).exists():
        fault = "holds no model" if Path(path).exists() or "://" in path else "does not exist"
        raise InputError(f"{path} {fault}. Give the work directory of a run, or an exported model.")
    return System.open(name)


def is_combination(name: str | os.PathLike[str]) -> bool:
    return (Path(name) / COMBINATION).is_file()


def read_combination(folder: Path) -> dict[str, Any]:
    try:
        header: dict[str, Any] = read_json(folder / COMBINATION)
        check_format(header, folder / COMBINATION)
        check_export(folder)
    except _SIGNS_OF_DAMAGE as error:
        raise damaged(folder, error) from None
    return header


def not_one_model(name: object) -> InputError:
    return InputError(f"{name} combines several systems, and this works on one. Name one of its members.")


def _config(path: Path) -> Path | None:
    """The config that a name stands for: itself, or the one in its folder."""
    if not path.is_dir():
        return path if path.is_file() or path.suffix in (".ini", ".config") else None
    inside = (path / name for name in _CONFIGS if (path / name).is_file())
    return None if WorkDir(path).exists() else next(inside, None)


def damaged(name: object, error: Exception | str) -> InputError:
    reason = f"{error.filename} is missing" if isinstance(error, FileNotFoundError) and error.filename else error
    return InputError(f"The model {name} is damaged ({reason}). Copy it, export it or run its workflow again.")


def in_workdir(system: System) -> StoredModel:
    model = system.record.get("model")
    if not model:
        raise InputError(f"{system.workdir.path} has no model yet. Run the workflow as far as the stage tune.")
    if system.record["stages"].get("tune", {}).get("state") != "done":
        logging.getLogger(__name__).warning(
            "The last run did not get as far as tuning. Using the model from before it."
        )
    folders = {}
    for stage, key in model["keys"].items():
        if not (artifact := Artifact.open(system.workdir.artifact_path(stage, key))):
            raise damaged(system.workdir.path, f"a file of the stage {stage} is missing or cut short")
        folders[stage] = artifact.path
    folders |= {f"prepare/{part}": folders["prepare"] / part for part in ("text", "vocab")}
    if "estimate" in folders:  # a model that was given has the words of its grammar
        folders["prepare/vocab"] = folders["estimate"] / "vocab"
    return StoredModel(ModelFiles.of_artifacts(folders), read_json(folders["tune"] / WEIGHTS), model["decode"])
