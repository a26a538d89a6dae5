"""How a stage hands rules to the next: files of buckets in `rules/`, and an index of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mtpipe.core.files import read_json, write_json
from mtpipe.grammar.piles import Pile, RuleSender, read_piles
from mtpipe.stages.job import Job
from mtpipe.stages.relay import Share, piece_bytes, share_out

RULES_PER_TASK = 600_000
_INDEX = "rules.json"


class RuleShare(NamedTuple):
    number: int  # the tasks' order
    share: Share
    columns: list[str]

    def piles(self, scratch: Path) -> Iterator[Pile]:
        return read_piles(self.share.paths, self.share.buckets, self.columns, piece_bytes(), scratch)


def rule_sender(out: Path, name: str, buckets: int) -> RuleSender:
    """Holding bytes costs far less than working on them, so it may hold several pieces."""
    return RuleSender(out / "rules", name, buckets, 16 * piece_bytes())


def write_index(out: Path, sent: list[dict[str, Any]], buckets: int) -> None:
    """From what each RuleSender gave when it finished."""
    files = {name: size for one in sent for name, size in one["files"].items()}
    columns, rows = max((one["columns"] for one in sent), key=len), sum(one["rows"] for one in sent)
    write_json(out / _INDEX, {"buckets": buckets, "rows": rows, "columns": columns, "files": files})


def shares_of(job: Job, sender: Path) -> list[RuleShare]:
    index = read_json(sender / _INDEX)
    shares = share_out(job, sender / "rules", index["files"], index["buckets"], 1 + index["rows"] // RULES_PER_TASK)
    return [RuleShare(number, share, index["columns"]) for number, share in enumerate(shares)]
