"""What the stages that decode share: a model that each worker opens once, and a held-out set in shards."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from mtpipe.core.files import read_table
from mtpipe.core.settings.decode import Search
from mtpipe.model.files import ModelFiles
from mtpipe.model.loaded import Line, LoadedModel
from mtpipe.stages.job import Job
from mtpipe.text.plf import read_plf

SHARDS, SHARD_SENTENCES = 12, range(25, 201)  # a set makes about so many shards, with sizes in this range
_SET, _LATTICE = "set.parquet", "lattice"  # a set of lattices has this column of PLF, and its best paths as `source`


class Model(NamedTuple):
    files: ModelFiles
    search: Search
    lattices: bool = False

    @staticmethod
    def of(files: ModelFiles, decode: Search, lattices: bool = False) -> Model:
        return Model(files, Search(**{name: getattr(decode, name) for name in Search.model_fields}), lattices)


def model_of(job: Job) -> Model:
    sets = (job.inputs[name] / _SET for name in ("prepare/dev", "prepare/test") if name in job.inputs)
    return Model.of(ModelFiles.of_artifacts(job.inputs), job.settings.decode, any(map(_has_lattices, sets)))


def _has_lattices(path: Path) -> bool:
    return path.exists() and _LATTICE in pq.read_schema(path).names


@lru_cache(1)
def opened(model: Model) -> LoadedModel:
    return LoadedModel(*model)


class Shard(NamedTuple):
    path: Path
    start: int
    size: int

    def read(self, column: str) -> list[Any]:
        return list(read_table(self.path, [column])[0].slice(self.start, self.size).to_pylist())

    def inputs(self) -> list[Line]:
        """What is to be translated."""
        return list(read_plf(self.read(_LATTICE), self.path)) if _has_lattices(self.path) else self.read("source")


def shards_of(folder: Path) -> list[Shard]:
    """None, if there is no such set."""
    path = folder / _SET
    sentences = pq.read_metadata(path).num_rows if path.exists() else 0
    size = min(max(-(-sentences // SHARDS), SHARD_SENTENCES[0]), SHARD_SENTENCES[-1])
    return [Shard(path, start, size) for start in range(0, sentences, size)]
