"""Syntax-based statistical machine translation, from parallel text to a tuned translator."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mtpipe.align.quality import score_alignments as score_alignments
    from mtpipe.core.errors import InputError as InputError
    from mtpipe.core.errors import MtpipeError as MtpipeError
    from mtpipe.evaluate.metrics import score_files as score_files
    from mtpipe.evaluate.rule_quality import score_rules as score_rules
    from mtpipe.grammar.formalisms.pairs import ParsedPair as ParsedPair
    from mtpipe.grammar.formalisms.pairs import compare_formalisms as compare_formalisms
    from mtpipe.grammar.formalisms.pairs import explain_pair as explain_pair
    from mtpipe.grammar.formalisms.steps import replay as replay
    from mtpipe.grammar.ghkm.derivation import minimal_derivation as minimal_derivation
    from mtpipe.model.as_automata import decoding_forest as decoding_forest
    from mtpipe.model.as_automata import grammar_transducer as grammar_transducer
    from mtpipe.model.export import export as export
    from mtpipe.model.export import read_rules as read_rules
    from mtpipe.model.lookup import Rule as Rule
    from mtpipe.model.lookup import RuleBook as RuleBook
    from mtpipe.model.lookup import find_rules as find_rules
    from mtpipe.model.shares import Explanation as Explanation
    from mtpipe.model.tagging import SourceTagger as SourceTagger
    from mtpipe.model.tagging import Tagging as Tagging
    from mtpipe.model.translator import Translation as Translation
    from mtpipe.model.translator import Translator as Translator
    from mtpipe.syntax.parser import Parser as Parser
    from mtpipe.text.corpora import get_corpus as get_corpus
    from mtpipe.text.corpora import list_corpora as list_corpora
    from mtpipe.workflow.automata_training import train_automaton as train_automaton
    from mtpipe.workflow.cleaning import clean as clean
    from mtpipe.workflow.combining import combine as combine
    from mtpipe.workflow.comparing import compare as compare
    from mtpipe.workflow.explaining import explain as explain
    from mtpipe.workflow.grid.checking import check_cluster as check_cluster
    from mtpipe.workflow.grid.following import cancel as cancel
    from mtpipe.workflow.grid.following import logs as logs
    from mtpipe.workflow.grid.following import scale as scale
    from mtpipe.workflow.grid.following import submitted_job as submitted_job
    from mtpipe.workflow.grid.following import workers_of as workers_of
    from mtpipe.workflow.grid.submitting import job_scripts as job_scripts
    from mtpipe.workflow.grid.submitting import submit as submit
    from mtpipe.workflow.runner import run as run
    from mtpipe.workflow.starters import demo as demo
    from mtpipe.workflow.starters import train as train
    from mtpipe.workflow.status import dry_run as dry_run
    from mtpipe.workflow.status import status as status

# Names are imported when first used, so that a command pays only for what it runs.
_MODULES = {
    "align.quality": ("score_alignments",),
    "core.errors": ("InputError", "MtpipeError"),
    "evaluate.metrics": ("score_files",),
    "evaluate.rule_quality": ("score_rules",),
    "grammar.formalisms.pairs": ("ParsedPair", "compare_formalisms", "explain_pair"),
    "grammar.formalisms.steps": ("replay",),
    "grammar.ghkm.derivation": ("minimal_derivation",),
    "model.as_automata": ("decoding_forest", "grammar_transducer"),
    "model.export": ("export", "read_rules"),
    "model.lookup": ("Rule", "RuleBook", "find_rules"),
    "model.shares": ("Explanation",),
    "model.tagging": ("SourceTagger", "Tagging"),
    "model.translator": ("Translation", "Translator"),
    "syntax.parser": ("Parser",),
    "text.corpora": ("get_corpus", "list_corpora"),
    "workflow.automata_training": ("train_automaton",),
    "workflow.cleaning": ("clean",),
    "workflow.combining": ("combine",),
    "workflow.comparing": ("compare",),
    "workflow.explaining": ("explain",),
    "workflow.grid.checking": ("check_cluster",),
    "workflow.grid.following": ("cancel", "logs", "scale", "submitted_job", "workers_of"),
    "workflow.grid.submitting": ("job_scripts", "submit"),
    "workflow.runner": ("run",),
    "workflow.starters": ("demo", "train"),
    "workflow.status": ("dry_run", "status"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mtpipe' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mtpipe.{_HOMES[name]}"), name)
