"""Another toolkit's model, converted once into a folder of the user's cache that is named by its content."""

import logging
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock

from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_value, made, read_json, shards_in, write_json
from mtpipe.core.jit import cache_root
from mtpipe.core.store import FORMAT
from mtpipe.grammar.formats.configs import read_config
from mtpipe.grammar.formats.given import Given
from mtpipe.grammar.formats.glue import read_glue
from mtpipe.lm.given import take_in
from mtpipe.model.checking import remembered_digest
from mtpipe.model.conversion import convert
from mtpipe.model.destination import MANIFEST
from mtpipe.model.files import HEADER, ModelFiles
from mtpipe.model.packing import pack
from mtpipe.text.pipeline import TextOptions, TextPipeline

log = logging.getLogger(__name__)

VERSION = 1  # raised when the same files come to give another model


def cache_folder() -> Path:
    return cache_root() / "models"


def exported_text(config: Path) -> Path | None:
    """The way from raw text to tokens, which mtpipe's own exports have beside the config."""
    folder = config.with_name("text")
    return folder if config.with_name(MANIFEST).is_file() and folder.is_dir() else None


def grammar_files(given: Given) -> list[Path]:
    """All that the converted grammar and weights depend on."""
    tables = [*given.tables, given.phrases and given.phrases.reordering]
    return [*given.files, *(table.path for table in tables if table)]


def decode_settings(given: Given) -> dict[str, Any]:
    copies = {} if read_glue(given).copy is None else {"pass_through": "all"}
    return given.decode() | {"unknown": "copy", "numbers": False} | copies


def converted(config: Path) -> Path:
    """The folder of the model as mtpipe keeps it."""
    given, text = read_config(config), exported_text(config)
    files = [*grammar_files(given), given.lm_file, *(sorted(text.iterdir()) if text else ())]
    try:
        folder = cache_folder() / digest_value([FORMAT, VERSION, *map(remembered_digest, files)])
        lock = FileLock(made(folder.with_suffix(".lock"))).acquire()
    except OSError as error:
        remedy = "Check its permissions, or set MTPIPE_CACHE to a folder that can be written"
        raise InputError(f"{error.filename}: {error.strerror}. {remedy}.") from None
    with lock:
        if not _is_whole(folder):
            log.info("Converting %s into %s. This happens once for these files.", config, folder)
            _build(given, text, folder)
    for note in read_json(folder / HEADER)["notes"]:
        log.warning(note)
    return folder


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != HEADER)
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def _is_whole(folder: Path) -> bool:
    """Caches get cleaned, sometimes file by file."""
    return (folder / HEADER).is_file() and read_json(folder / HEADER)["sizes"] == _sizes(folder)


def _build(given: Given, text: Path | None, folder: Path) -> None:
    """The header is written last."""
    shutil.rmtree(folder, ignore_errors=True)
    files, scratch = ModelFiles.exported(folder), folder / "scratch"
    try:
        take_in(str(given.lm_file), made(scratch / "lm.arpa"), files.lm)
        notes = convert(given, scratch)["notes"]
        pack(files.grammar, scratch, shards_in(scratch / "rules"))
        (scratch / "vocab").rename(files.vocab)
        if text:
            shutil.copytree(text, files.text)
        else:
            TextPipeline(TextOptions("", "", tokenized=True)).save_options(files.text)
        shutil.rmtree(scratch)
        header = {"format": FORMAT, "weights": files.starting_weights(), "decode": decode_settings(given)}
        write_json(folder / HEADER, header | {"notes": notes, "sizes": _sizes(folder)})
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
