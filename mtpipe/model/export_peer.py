"""A whole model, as a folder that cdec, Moses or Joshua runs."""

import logging
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import Bools, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.core.files import read_json
from mtpipe.core.settings.decode import Decode
from mtpipe.core.workdir import System
from mtpipe.decode.lattice import PATH
from mtpipe.grammar.formats import cdec, joshua, moses, moses_phrase
from mtpipe.grammar.formats.columns import as_bytes, joined
from mtpipe.grammar.formats.exported import GRAMMAR, LM, Exported, Weights
from mtpipe.grammar.formats.moses_phrase import PHRASE_TABLE, REORDERING_TABLE, phrase_lines, reordering_lines
from mtpipe.grammar.formats.spelling import Toolkit, respelled, write_label, write_words
from mtpipe.grammar.formats.writing import RuleWriter
from mtpipe.grammar.matching import ANY_SPAN
from mtpipe.grammar.rules import RuleTable
from mtpipe.lm.bridge import build_binary, open_model, spell
from mtpipe.model.destination import new_folder, write_file
from mtpipe.model.files import StoredModel
from mtpipe.model.filtering import Filter
from mtpipe.model.lm_spelling import arpa_for, lm_spelling
from mtpipe.model.stored_rules import StoredRules
from mtpipe.model.weights import lattice_weight, with_lms_folded
from mtpipe.text.plf import write_plf
from mtpipe.unknown.features import WEIGHTS as OFFERED

log = logging.getLogger(__name__)

TOOLKITS = {"cdec": cdec, "moses": moses, "joshua": joshua}
ARPA, INPUT = "lm.arpa", "input.txt"
_ONE_SCORE = "rule_score"
_SCALE = 10.0  # the one score is stored as a tenth, which keeps its exponential within what Moses can read
_MOSES_LABELS = 10_000  # moses_MaxNumNonterminals
_UNNAMEABLE = re.compile(r"[\s#=]")  # the toolkits' configs have no quoting


class _Written(NamedTuple):
    rules: int
    unary: int  # rules left out
    is_lhs: Bools  # for each label
    is_label: Bools
    is_source: Bools  # for each source word
    is_alone: Bools  # is it the whole source side of a rule?


def is_phrase_based(stored: StoredRules) -> bool:
    return bool(read_json(stored.folder / "grammar.json").get("kind") == "phrase")


def writer_for(toolkit: Toolkit, stored: StoredRules) -> ModuleType:
    """The module that writes the toolkit's configs and weights for this kind of model."""
    if not is_phrase_based(stored):
        return TOOLKITS[toolkit]
    if toolkit != "moses":
        raise InputError(f"A phrase-based model cannot be written for {toolkit}. Give --format moses.")
    return moses_phrase


def _family(feature: str) -> str:
    if feature in OFFERED:
        return "transliteration and relatives of unknown words"
    return "the sparse features" if ":" in feature else f"the feature {feature}"


def shared_weights(weights: Mapping[str, float], features: list[str], toolkit: Toolkit) -> Weights:
    """The weights that other toolkits have a feature for. Names the rest."""
    shared = Weights.of(with_lms_folded(weights), features)
    shared = shared._replace(lattice=weights.get(PATH) if toolkit == "cdec" else None)
    kept = {*shared.by_name(), *([] if shared.lattice is None else [PATH])}
    if lost := dict.fromkeys(_family(name) for name in weights if name not in kept):
        log.warning("Left out, as the toolkit has nothing like them: %s.", ", ".join(lost))
    return shared


def export_model(
    system: System, model: StoredModel, toolkit: Toolkit, output: Path, text: Filter | None, one_score: bool
) -> None:
    stored, search = StoredRules.of(system), Decode(**model.decode)
    configs, phrases = writer_for(toolkit, stored), is_phrase_based(stored)
    reads_lattices = text is not None and text.lattices is not None
    if reads_lattices and toolkit != "cdec":
        raise InputError(f"A model for lattices can be written for cdec, not for {toolkit}. Filter it to a text.")
    own = ({PATH: lattice_weight(model.weights)} if reads_lattices else {}) | model.weights
    weights, home = shared_weights(own, stored.features, toolkit), output.resolve()
    prefix = "" if _UNNAMEABLE.search(str(home)) else f"{home}/"
    with new_folder(output) as folder:
        written = _write_grammar(folder, stored, toolkit, weights, text, search.max_span, one_score)
        _write_lm(folder, system.artifact("lm").path, stored, toolkit)
        shutil.copytree(model.files.text, folder / "text")  # so that mtpipe reads raw text with this model too
        words = stored.source.filter(written.is_source).cast(pa.string())
        if text is not None:
            (folder / INPUT).write_bytes(_input(text, toolkit))
            words = pc.unique(text.words.flatten())
        if phrases:  # only unknown words are copied
            words = words.filter(pc.invert(pc.is_in(words, stored.source.filter(written.is_alone).cast(words.type))))
        lm = open_model(folder / LM)
        exported = Exported(
            path=lambda name: prefix + name,
            weights=weights._replace(rules={_ONE_SCORE: _SCALE}) if one_score else weights,
            labels=[write_label(stored.labels[label]) for label in np.flatnonzero(written.is_lhs)],
            copies={word: word not in lm for word in write_words(words, toolkit).to_pylist()},
            lm_order=lm.order,
            max_span=search.max_span,
            pop_limit=search.pop_limit,
            distortion_limit=search.distortion_limit,
        )
        for name, lines in configs.files(exported).items():
            (folder / name).write_bytes("".join(f"{line}\n" for line in lines).encode())
    _name_what_is_lost(written, search, toolkit, stored)
    command = configs.COMMAND.format(config=shlex.quote(prefix + configs.CONFIG))
    where, given = "" if prefix else f" in {home}", "" if text is None else f" < {shlex.quote(prefix + INPUT)}"
    log.info("Wrote %s rules. Run%s: %s%s", f"{written.rules:,}", where, command, given)


def _input(text: Filter, toolkit: Toolkit) -> bytes:
    tokens = write_words(text.words.flatten(), toolkit)
    if text.lattices is None:
        return as_bytes(joined(to_numpy(text.words.offsets, np.int64), tokens))
    spelt = iter(tokens.to_pylist())
    graphs = (graph._replace(words=list(islice(spelt, len(graph.words)))) for graph in text.lattices)
    return "".join(f"{write_plf(graph)}\n" for graph in graphs).encode()


def _write_grammar(
    folder: Path,
    stored: StoredRules,
    toolkit: Toolkit,
    weights: Weights,
    text: Filter | None,
    max_span: int,
    one_score: bool,
) -> _Written:
    writer = RuleWriter.escaping(toolkit, stored.source, stored.target, stored.labels)
    is_lhs, is_label = np.zeros((2, len(stored.labels)), np.bool_)
    is_source, is_alone = np.zeros((2, len(stored.source)), np.bool_)
    rules, unary, phrases = 0, 0, is_phrase_based(stored)
    is_lhs[0] = True  # a copied word is an X
    with ExitStack() as stack:
        names = (PHRASE_TABLE, REORDERING_TABLE) if phrases else (GRAMMAR,)
        files = [stack.enter_context((folder / name).open("wb")) for name in names]
        for block in stored.blocks(text, ANY_SPAN if phrases else max_span):
            table = _without_unary_rules(block)
            features = {name: table.columns[name] for name in weights.rules}
            if one_score:
                total = sum(weight * features[name].astype(np.float64) for name, weight in weights.rules.items())
                features = {_ONE_SCORE: np.asarray(total / _SCALE, np.float32)}
            if phrases:
                texts = [phrase_lines(writer, table, features), reordering_lines(writer, table)]
            else:
                texts = [writer.lines(table.rules, features, zeros=False)]
            for file, lines in zip(files, texts, strict=True):
                file.write(as_bytes(lines))
            offsets, words = table.rules.source
            is_alone[words[offsets[:-1][np.diff(offsets) == 1]]] = True
            is_lhs[table.rules.lhs()] = is_label[table.rules.labels.values] = is_source[words[words >= 0]] = True
            rules, unary = rules + table.rows, unary + block.rows - table.rows
    return _Written(rules, unary, is_lhs, is_label, is_source, is_alone)


def _without_unary_rules(table: RuleTable) -> RuleTable:
    """Moses never applies a rule whose source side is a lone gap, and cdec drops those that form cycles."""
    source = table.rules.source
    unary = (source.lengths() == 1) & (source.values[source.offsets[:-1]] < 0)
    return table.take(np.flatnonzero(~unary)) if unary.any() else table


def _write_lm(folder: Path, lm: Path, stored: StoredRules, toolkit: Toolkit) -> None:
    if (lm / ARPA).exists():
        write_file(folder / ARPA, arpa_for(toolkit, lm / ARPA, stored.vocab))
        build_binary(folder / ARPA, folder / LM)
        return
    shutil.copyfile(lm / LM, folder / LM)
    respell = lm_spelling(stored.vocab)
    in_lm = respelled(stored.target, respell) if respell else spell(stored.target).cast(pa.string())
    if lost := stored.target.filter(pc.not_equal(in_lm, write_words(stored.target, toolkit))).to_pylist():
        log.warning(
            "The LM is a binary, whose words cannot be escaped, so it will not know %d target words, such as %s. "
            "Give the LM as an ARPA file to keep them.",
            *(len(lost), lost[0]),
        )


def _name_what_is_lost(written: _Written, search: Decode, toolkit: Toolkit, stored: StoredRules) -> None:
    labelled, phrases = len(stored.labels) > 1, is_phrase_based(stored)
    differences = {
        "labels must match": labelled and search.matching != "strict",
        "any word may be copied": not phrases and search.pass_through != "all",
        "a copied word is an X": labelled and search.unknown_label != "X",
        f"the {written.unary:,} rules whose source side is a lone gap are left out": written.unary,
        "the likeliest translation is taken, with no MBR": search.mbr,
    }
    if found := [text for text, holds in differences.items() if holds]:
        log.warning("In this export %s. mtpipe does the same with decode.preset=plain.", ", and ".join(found))
    if toolkit == "moses" and written.is_label.sum() + 2 > _MOSES_LABELS:
        log.warning(
            "The grammar has %d labels. Moses takes %d, unless built with a higher moses_MaxNumNonterminals.",
            *(written.is_label.sum() + 2, _MOSES_LABELS),
        )
