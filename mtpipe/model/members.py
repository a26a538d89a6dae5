"""The systems that are to be combined, and the sets that they translate."""

import logging
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mtpipe.core.errors import InputError
from mtpipe.core.files import read_table, write_json
from mtpipe.core.settings.loading import MAIN, SEED_MARK
from mtpipe.core.workdir import System, WorkDir
from mtpipe.model.combination import as_translations, fingerprint, lists_of, stored_name
from mtpipe.model.files import find_model
from mtpipe.model.nbest import Scored, read_nbest
from mtpipe.model.output import in_blocks
from mtpipe.model.translator import Translation, Translator
from mtpipe.text.graphs import WordGraph
from mtpipe.text.parallel import read_test_set
from mtpipe.text.pipeline import TextOptions, TextPipeline
from mtpipe.text.plf import is_plf, read_plf

_BLOCK = 32  # lines


class HeldOut(NamedTuple):
    name: str
    texts: list[str]  # of a lattice, its best path
    references: list[list[str]]
    lattices: list[WordGraph]  # none, if it is text


def read_set(paths: list[str], name: str) -> HeldOut:
    if len(paths) < 2:
        raise InputError(f"--{name} takes a source file and one or more files of references.")
    rows = read_test_set(paths[0], paths[1:])
    texts = [row[0] for row in rows]
    graphs = list(read_plf(texts, paths[0])) if is_plf(paths[0]) else []
    texts = [" ".join(graph.best_words()) for graph in graphs] or texts
    return HeldOut(name, texts, [list(row[1:]) for row in rows], graphs)


def own_set(system: System | None, name: str) -> HeldOut | None:
    if not system or not (path := system.artifact("prepare").path / name / "set.parquet").exists():
        return None
    columns = read_table(path).to_pydict()
    return HeldOut(name, columns["source"], columns["references"], list(read_plf(columns.get("lattice", ()), path)))


@dataclass
class Member:
    name: str
    model: str = ""  # as `Translator.load` finds it from any folder
    system: System | None = None  # if that is in a work directory
    files: dict[str, str] = field(default_factory=dict)  # or else its n-best files, by the name of their set
    _read: dict[str, list[Scored]] = field(default_factory=dict)  # their lists, by source line

    def text_options(self) -> TextOptions:
        return TextPipeline.load(find_model(self.model).files.text).options

    def translate(self, held_out: HeldOut, n: int, threads: Executor) -> list[list[Translation]]:
        """Each line's n best."""
        if not self.model:
            found = read_nbest(self.files[held_out.name], held_out.texts)
            lists = [sorted(some, key=lambda one: -one[1])[:n] for some in found]
            self._read.update(zip(held_out.texts, lists, strict=True))
            return list(map(as_translations, lists))
        logging.getLogger(__name__).info("combine: %s translates %s", self.name, held_out.name)
        translator = Translator.load(self.model, input="plf" if held_out.lattices else "text")
        blocks = in_blocks(held_out.lattices, _BLOCK) if held_out.lattices else in_blocks(held_out.texts, _BLOCK)
        return list(chain.from_iterable(threads.map(partial(lists_of, translator, n=n), blocks)))

    def save(self, folder: Path, file: str, home: Path) -> dict[str, str]:
        """What the header says of it, in a combination that is written to `folder` and will be at `home`."""
        if self.model:
            return {"model": stored_name(self.model, home), "fingerprint": fingerprint(self.model)}
        write_json(folder / file, self._read)
        return {"lists": file}


def members_of(names: list[str], test_files: list[str]) -> list[Member]:
    members = list({member.name: member for name in names for member in _members(name)}.values())
    if len(members) < 2:
        raise InputError("Name two or more different systems to combine, or a work directory that has variants.")
    listed = [member for member in members if not member.model]
    if test_files and len(test_files) != len(listed):
        raise InputError(f"--test-nbest takes one file for each n-best file of dev, in order: {len(listed)} in all.")
    for member, path in zip(listed, test_files, strict=False):
        member.files["test"] = path
    return members


def _members(name: str) -> list[Member]:
    """A work directory stands for its variants, each with its first tuning seed."""
    path, chosen = System.split(name)
    if Path(name).is_file() and Path(name).suffix not in (".ini", ".config"):
        return [Member(name, files={"dev": name})]
    if Path(path).is_file() or not (workdir := WorkDir.at(path)).exists():
        if not Path(path).exists():
            raise InputError(f"{path} does not exist. Give a work directory, an exported model or an n-best file.")
        return [Member(name, str(Path(name).absolute()))]
    variants: dict[str, str] = {}
    for run in [chosen] if chosen else workdir.record()["systems"]:
        variants.setdefault(run.partition(SEED_MARK)[0], run)
    models = {run: f"{workdir.path}:{run}" for run in variants.values()}
    return [Member(path if run == MAIN else f"{path}:{run}", one, System.open(one)) for run, one in models.items()]
