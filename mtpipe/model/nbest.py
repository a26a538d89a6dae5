"""Files of n-best lists: as Moses, cdec and Joshua write them, or as `translate --format json` does."""

import json
import math

from mtpipe.core.errors import InputError
from mtpipe.text.reading import read_lines

Scored = tuple[str, float]


def read_nbest(path: str, sources: list[str]) -> list[list[Scored]]:
    """A list for each source line. Those of the last lines may be missing only if the lines are blank."""
    lists: list[list[Scored]] = [[] for _ in sources]
    reached = 0
    for number, line in enumerate(read_lines(path), 1):
        try:
            sentence, found = _parse(line, number - 1) if line.strip() else (0, [])
        except ValueError, LookupError, TypeError, ArithmeticError, RecursionError:
            raise InputError(
                f"{path}, line {number}: not a line of an n-best list. Give `sentence ||| text ||| features ||| score`"
                ", or the output of translate --format json."
            ) from None
        if 0 <= sentence < len(sources):
            lists[sentence] += found
        elif any(text for text, _ in found):
            raise InputError(
                f"{path}, line {number}: there is no sentence {sentence}. Give the list for this set's "
                f"{len(sources):,} lines, numbered from 0."
            )
        reached = max(reached, sentence + 1)
    if any(map(str.strip, sources[reached:])):
        raise InputError(f"{path} ends after {reached:,} of {len(sources):,} sentences. Give the list for this set.")
    return lists


def _parse(line: str, place: int) -> tuple[int, list[Scored]]:
    if line.startswith("{"):
        found = [(one["text"], one["score"]) for one in json.loads(line)["translations"]]
    else:
        fields = line.split("|||")
        place, found = int(fields[0]), [(fields[1], fields[3])]
    scored = [(" ".join(str.split(text)), float(score)) for text, score in found]
    if not all(math.isfinite(score) for _, score in scored):
        raise ValueError(line)
    return place, scored
