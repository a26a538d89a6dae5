"""A model's file: a NumPy archive of 16-bit weights, and a JSON header with the names of things."""

import json
import os
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mtpipe.core.errors import InputError
from mtpipe.core.files import location, made
from mtpipe.core.store import FORMAT, check_format
from mtpipe.syntax.network.tape import WEIGHT_STEPS, Weights

_HEADER = "header"


def check_writable(path: Path) -> None:
    """So that a wrong path is found before training, not after."""
    folder = next(parent for parent in (path.absolute(), *path.absolute().parents) if parent.exists())
    if path.is_dir() or not os.access(folder, os.W_OK) or not (path.exists() or folder.is_dir()):
        raise InputError(f"Cannot write the model to {path}. Name a file in a folder that you may write to.")


def save_model(path: Path, kind: str, header: dict[str, Any], weights: Weights) -> None:
    arrays: dict[str, Any] = {name: np.rint(matrix * WEIGHT_STEPS).astype(np.int16) for name, matrix in weights.items()}
    arrays[_HEADER] = np.frombuffer(json.dumps({"format": FORMAT, "kind": kind} | header).encode(), np.uint8)
    with made(path).open("wb") as file:
        np.savez_compressed(file, **arrays)


def load_model(path: Path | str, kind: str) -> tuple[dict[str, Any], Weights]:
    """From a local file or an fsspec URL."""
    try:
        with np.lib.npyio.NpzFile(BytesIO(location(path).read_bytes()), allow_pickle=False) as archive:
            header = json.loads(archive[_HEADER].tobytes())
            check_format(header, Path(path))
            weights = {key: archive[key] / np.float32(WEIGHT_STEPS) for key in archive if key != _HEADER}
    except OSError as error:
        raise InputError(f"Cannot read the {kind} model {path}: {error.strerror or error}. Check its path.") from error
    except (BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a {kind} model. Train one again.") from error
    if header.get("kind") != kind:
        raise InputError(f"{path} is not a {kind} model. Give the file that training a {kind} wrote.")
    return header, weights
