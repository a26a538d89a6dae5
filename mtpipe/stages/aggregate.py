"""Counts the rules of each bucket of target sides, and sends them on to the buckets of their source sides."""

import shutil
from pathlib import Path
from typing import Any

from mtpipe.core.arrays import map_arrays
from mtpipe.core.files import read_json
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import range_of_rows
from mtpipe.core.store import SCRATCH
from mtpipe.grammar.counts import count
from mtpipe.grammar.kinds import kind_named
from mtpipe.grammar.tallies import Tallies
from mtpipe.grammar.totals import source
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.rule_shuffle import RuleShare, rule_sender, shares_of, write_index


def run(job: Job) -> Summary:
    extracted = job.inputs["extract"]
    sent = job.map(_count, shares_of(job, extracted), extracted)
    buckets = read_json(extracted / "corpus" / "header.json")["source_buckets"]
    job.call(write_index, sent, buckets)
    job.call(_total, job.output / SCRATCH / "tallies", extracted)
    return {"rules": sum(one["rows"] for one in sent)}


def _count(out: Path, share: RuleShare, extracted: Path) -> dict[str, Any]:
    header = read_json(extracted / "corpus" / "header.json")
    kind, bounds = kind_named(header["kind"]), Ragged(*map_arrays(extracted / "corpus" / "bounds", Ragged._fields))
    sender = rule_sender(out, f"{share.number:06d}", header["source_buckets"])
    tallies = Tallies.empty(header["labels"])
    for pile in share.piles(out / SCRATCH):
        for rules in count(pile, kind, header["corpora"]):
            sender.send(rules, range_of_rows(source(rules), bounds))
            tallies += Tallies.of(rules, header["labels"], header["aligners"])
    tallies.save(out / SCRATCH / "tallies" / f"{share.number}.npz")
    return sender.finish()


def _total(out: Path, counted: Path, extracted: Path) -> None:
    shutil.copytree(extracted / "corpus", out / "corpus")
    tallies = Tallies.empty(read_json(extracted / "corpus" / "header.json")["labels"])
    for path in counted.iterdir():
        tallies += Tallies.load(path)
    tallies.save(out / "corpus" / "tallies.npz")
