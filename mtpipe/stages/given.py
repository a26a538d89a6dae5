"""The stages that differ when a workflow names another toolkit's model in place of training."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mtpipe.core.settings.base import InputPath, Section
from mtpipe.core.settings.decode import Decode
from mtpipe.core.settings.workflow import Settings
from mtpipe.grammar.formats.configs import read_config
from mtpipe.model.conversion import convert
from mtpipe.model.imported import VERSION, decode_settings, exported_text, grammar_files
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.prepare_read import take_in_held_out
from mtpipe.text.pipeline import TextOptions, TextPipeline


def with_model(settings: Settings, digest: Callable[[str], str]) -> tuple[Settings, dict[str, dict[str, Any]]]:
    """The settings with the model's own as their defaults, and what else the results of some stages depend on."""
    config = Path(str(settings.model.config))
    given, text = read_config(config), exported_text(config)
    as_tokens = TextPipeline.load(text).options.tokenized if text else True
    changes = {
        "data": settings.data.model_copy(update={"tokenized": as_tokens} | _set_in(settings.data)),
        "lm": settings.lm.model_copy(update={"file": settings.lm.file or InputPath(given.lm_file)}),
        "decode": Decode(**decode_settings(given) | _set_in(settings.decode)),
    }
    files = {"prepare": sorted(text.iterdir()) if text else [], "estimate": grammar_files(given)}
    recipes: dict[str, dict[str, Any]] = {
        stage: {f"file {path}": digest(str(path)) for path in paths} | {"version of the conversion": VERSION}
        for stage, paths in files.items()
    }
    return settings.model_copy(update=changes), recipes


def _set_in(section: Section) -> dict[str, Any]:
    return {name: getattr(section, name) for name in section.model_fields_set}


def prepare(job: Job) -> Summary:
    settings, data = job.settings, job.settings.data
    text = exported_text(Path(str(settings.model.config)))
    if text and TextPipeline.load(text).options.tokenized == data.tokenized:
        options = TextPipeline.load(text).options
        job.call(_copy_text, text)
    else:  # smart case is learnt from the training pairs, and there are none
        case = "lower" if settings.text.case == "lower" else "true"
        # Given tokens keep the letters that the grammar has, which a language's normalisation could change.
        languages = ("", "") if data.tokenized else (settings.source, settings.target)
        options = TextOptions(*languages, data.tokenized, case, settings.text.chinese, settings.text.speech)
        job.call(_save_text, options)
    take_in_held_out(job, options.tokenizer("source"))
    return {}


def _copy_text(out: Path, text: Path) -> None:
    shutil.copytree(text, out / "text")


def _save_text(out: Path, options: TextOptions) -> None:
    TextPipeline(options).save_options(out / "text")


def nothing(job: Job) -> Summary:
    return {}


def estimate(job: Job) -> Summary:
    summary: Summary = job.call(_convert, Path(str(job.settings.model.config)))
    for note in summary["notes"]:
        logging.getLogger(__name__).warning(note)
    return summary


def _convert(out: Path, config: Path) -> Summary:
    given = read_config(config)
    return {"kind": given.toolkit} | convert(given, out)
