"""Named arrays that pass from the tasks of one step to those of later steps."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import map_arrays
from mtpipe.core.files import made
from mtpipe.core.store import SCRATCH


class Scratch(NamedTuple):
    output: Path  # the job's
    name: str  # of a folder, so that a stage can do the same work several times

    @property
    def path(self) -> Path:
        """Where the files of earlier steps are."""
        return self.output / SCRATCH / self.name

    def mapped(self, name: str) -> NDArray[Any]:
        return map_arrays(self.path, [name])[0]

    def new(self, out: Path, name: str) -> Path:
        """Where a task writes a file."""
        return made(out / SCRATCH / self.name / name)

    def save(self, out: Path, name: str, array: NDArray[Any]) -> None:
        np.save(self.new(out, f"{name}.npy"), array)
