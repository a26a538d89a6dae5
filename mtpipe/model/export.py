"""Taking results out of a work directory."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import pyarrow as pa
lazy import pandas

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, location, made, write_json
from mtpipe.core.settings.decode import Decode
from mtpipe.core.store import FORMAT, MANIFEST, SCRATCH
from mtpipe.core.workdir import RECORD, System
from mtpipe.grammar.formats.columns import as_bytes, link_text
from mtpipe.grammar.formats.exported import named_lines, rule_features
from mtpipe.grammar.formats.moses_phrase import phrase_lines, reordering_lines
from mtpipe.grammar.formats.spelling import Toolkit
from mtpipe.grammar.formats.writing import RuleWriter
from mtpipe.model import export_corpus
from mtpipe.model.checking import MANIFEST as EXPORT_MANIFEST
from mtpipe.model.destination import new_folder, write_file
from mtpipe.model.export_peer import ARPA, TOOLKITS, export_model, is_phrase_based, shared_weights, writer_for
from mtpipe.model.files import (
    COMBINATION,
    HEADER,
    ModelFiles,
    StoredModel,
    find_model,
    in_workdir,
    is_combination,
    not_one_model,
    read_combination,
)
from mtpipe.model.filtering import Filter
from mtpipe.model.lm_spelling import MORE, arpa_for
from mtpipe.model.packing import pack, write_tables
from mtpipe.model.stored_rules import StoredRules, read_input
lazy from mtpipe.model.combination import check_apart, member_path

log = logging.getLogger(__name__)

What = Literal["model", "grammar", "reordering", "alignments", "trees", "lm", "weights"]
_TAKEN_BY = {
    "--format": ("model", "grammar", "reordering", "lm", "weights"),
    "--filter": ("model", "grammar", "reordering"),
    "--one-score": ("model",),
}


def export(
    workdir: PathLike,
    what: What,
    output: PathLike,
    *,
    format: Toolkit | None = None,
    filter: PathLike | None = None,
    one_score: bool = False,
) -> None:
    """Writes one result of the last run in WORKDIR or WORKDIR:VARIANT. A model is a folder; the others are files.

    A combination can be exported as a model, with its members inside.
    `format` names the toolkit that is to read it, `filter` is a file of text or lattices that the rules must
    apply to, and `one_score` gives each rule of another toolkit's model just the weighted sum of its features.
    """
    _check_options(what, format, filter, one_score)
    if not isinstance(place := location(output), Path):
        raise InputError(f"{output}: export writes to a local path. Export there, then copy it.")
    if is_combination(workdir):
        if what != "model" or format or filter:
            raise not_one_model(workdir)
        return _combination(Path(workdir), place)
    system, output = System.open(workdir), place
    _check_output(system, output, filter)
    text = None if filter is None else read_input(system, os.fspath(filter), for_peer=bool(format))
    match what:
        case "model" if format:
            export_model(system, _tuned(system), format, output, text, one_score)
        case "model":
            _own_model(system, output, text)
        case "grammar":
            write_file(output, _grammar(StoredRules.of(system), format, text))
        case "reordering":
            write_file(output, _reordering(StoredRules.of(system), format, text))
        case "alignments":
            write_file(output, export_corpus.alignments(system))
        case "trees":
            write_file(output, export_corpus.trees(system))
        case "lm":
            write_file(output, _lm(system, format))
        case "weights":
            write_file(output, [f"{line}\n".encode() for line in _weights(system, format)])


def read_rules(workdir: PathLike) -> Iterator[pandas.DataFrame]:
    """The rule table, a bucket at a time: label, source, target and links as text, then counts and features."""
    stored = StoredRules.of(System.open(workdir))
    writer, labels = RuleWriter("cdec", stored.source, stored.target, stored.labels), pa.array(stored.labels)
    return (
        pa.table(
            {"label": labels.take(rules.lhs())}
            | {side: writer.side(rules, side) for side in ("source", "target")}
            | {"links": link_text(rules.links)}
            | columns
        ).to_pandas()
        for rules, columns, _ in stored.buckets()
    )


def _check_options(what: str, format: str | None, filter: PathLike | None, one_score: bool) -> None:
    if what not in get_args(What):
        raise InputError(f"There is no {what} to export. Choose from {', '.join(get_args(What))}.")
    if format is not None and format not in TOOLKITS:
        raise InputError(f"There is no format {format}. Choose from {', '.join(TOOLKITS)}.")
    for (option, takers), given in zip(_TAKEN_BY.items(), (format, filter, one_score), strict=True):
        if given and what not in takers:
            raise InputError(f"{option} does not apply to {what}. Leave it out.")
    if one_score and not format:
        raise InputError("--one-score is for another toolkit's model. Give --format too.")


def _check_output(system: System, output: Path, filter: PathLike | None) -> None:
    place, workdir = output.resolve(), system.workdir.path.resolve()
    if place == workdir / RECORD or place.is_relative_to(workdir / "artifacts"):
        raise InputError(f"{output} belongs to the work directory. Choose another place.")
    named = [name for stage in system.record["stages"].values() for name in stage["recipe"]]
    inputs = [system.workdir.located(name.removeprefix("file ")) for name in named if name.startswith("file ")]
    inputs += [system.workdir.record()["workflow"], *([os.fspath(filter)] if filter else [])]
    if any(Path(name).resolve() == place for name in inputs):
        raise InputError(f"{output} is one of the inputs, and would be lost. Choose another name.")


def _tuned(system: System) -> StoredModel:
    """The last run's own model, with the weights that it decodes with."""
    system.artifact("tune")
    model = in_workdir(system)
    given = Decode(**model.decode).weights
    return model._replace(weights=model.weights | given)


def _own_model(system: System, output: Path, text: Filter | None) -> None:
    model = _tuned(system)
    with new_folder(output) as folder:
        if text is not None:
            stored, grammar = StoredRules.of(system), ModelFiles.exported(folder).grammar
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                pack(grammar, stored.folder, write_tables(Path(scratch), stored.buckets(text)))
        _copy_model(model, folder, with_rules=text is None)


def _copy_model(model: StoredModel, folder: Path, with_rules: bool = True) -> None:
    copy = ModelFiles.exported(folder)
    shutil.copytree(model.files.text, copy.text)
    shutil.copytree(model.files.vocab, copy.vocab)
    shutil.copyfile(model.files.lm, copy.lm)
    if (further := model.files.lm.with_name(MORE)).is_dir():
        shutil.copytree(further, copy.lm.with_name(MORE))
    for part in model.files.grammar.iterdir():
        if part.name in (MANIFEST, SCRATCH):  # an object store lists an emptied folder
            continue
        if part.is_dir():  # what was learnt besides the rules
            shutil.copytree(part, copy.grammar / part.name)
        elif with_rules:
            shutil.copyfile(part, made(copy.grammar / part.name))
    write_json(folder / HEADER, {"format": FORMAT, "weights": model.weights, "decode": model.decode})


def _combination(source: Path, output: Path) -> None:
    header = read_combination(source)
    models = {at: member_path(source, member) for at, member in enumerate(header["members"]) if "model" in member}
    check_apart(output, models.values())
    with new_folder(output) as folder:
        for file in source.iterdir():
            if file.is_file() and file.name != EXPORT_MANIFEST:
                shutil.copyfile(file, folder / file.name)
        for at, model in models.items():
            name = header["members"][at]["model"] = f"member-{at}"
            with new_folder(folder / name) as inner:
                _copy_model(find_model(model), inner)
        write_json(folder / COMBINATION, header)


def _grammar(stored: StoredRules, toolkit: Toolkit | None, text: Filter | None) -> Iterator[bytes]:
    phrases = is_phrase_based(stored)
    toolkit = toolkit or ("moses" if phrases else "cdec")
    writer, names = RuleWriter.escaping(toolkit, stored.source, stored.target, stored.labels), stored.features
    if toolkit == "moses":
        names = rule_features(names)
        log.info("Each rule's scores are the exponentials of: %s.", " ".join(names))
    if phrases:
        log.info("The reordering table is an export of its own: reordering.")
    for table in stored.blocks(text):
        features = {name: table.columns[name] for name in names}
        if phrases and toolkit == "moses":
            yield as_bytes(phrase_lines(writer, table, features))
        else:
            yield as_bytes(writer.lines(table.rules, features, table.columns.get("count")))


def _reordering(stored: StoredRules, toolkit: Toolkit | None, text: Filter | None) -> Iterator[bytes]:
    if not is_phrase_based(stored):
        raise InputError(
            "Only a phrase-based system has a reordering table. Run the workflow with grammar.kind=phrase."
        )
    if toolkit not in (None, "moses"):
        raise InputError(f"{toolkit} has no reordering table. Leave --format out, for Moses'.")
    writer = RuleWriter("moses", stored.source, stored.target, stored.labels)
    return (as_bytes(reordering_lines(writer, table)) for table in stored.blocks(text))


def _lm(system: System, toolkit: Toolkit | None) -> Iterator[bytes]:
    folder = system.artifact("lm").path
    path = folder / ARPA
    if (folder / MORE).is_dir():
        log.warning("This is the main language model. The further ones go only with `export model`.")
    if not path.exists():
        path = ModelFiles.exported(folder).lm
        log.warning("The LM was given as a KenLM binary, so that is what is written, as it is.")
    elif toolkit:
        yield from arpa_for(toolkit, path, StoredRules.vocab_of(system))
        return
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")


def _weights(system: System, toolkit: Toolkit | None) -> list[str]:
    weights = _tuned(system).weights
    if not toolkit:
        return named_lines(weights)
    stored = StoredRules.of(system)
    return list(writer_for(toolkit, stored).weight_lines(shared_weights(weights, stored.features, toolkit)))
