"""The `rules` command."""

import logging
from itertools import islice
from json import dumps

from mtpipe.cli.arguments import Count, Flag, Place, Text
lazy from mtpipe.model.lookup import RuleBook

_SHOWN = {
    "given_source": "p|source",
    "given_target": "p|target",
    "given_lhs": "p|root",
    "given_fragment": "p|fragment",
}


def rules(
    model: Place,
    /,
    *,
    source: Text | None = None,
    target: Text | None = None,
    fragment: Text | None = None,
    label: Text | None = None,
    contains: Flag = False,
    limit: Count = 20,
    json: Flag = False,
) -> None:
    """Look a model's rules up, with their probabilities, commonest first.

    Parameters
    ----------
    model
        WORKDIR, WORKDIR:VARIANT, an exported model, or another toolkit's config.
    source
        The source side: text, with x0 or x0:NP for a gap, and "quotes" round an exact token.
    target
        The target side, written the same way.
    fragment
        The target side with its tree, as in NP(DT("the") x0:NN).
    label
        The label at the root.
    contains
        Also find rules that have the side or the fragment as a part.
    limit
        Print at most so many rules; 0 prints all.
    json
        Print one JSON object a line, with every feature.
    """
    log = logging.getLogger(__name__)
    found = RuleBook(model).find(source=source, target=target, fragment=fragment, label=label, contains=contains)
    printed = 0
    for rule in islice(found, limit or None):
        known = rule.probabilities
        if json:
            print(dumps({"rule": str(rule), "score": rule.score, "probabilities": known, "features": rule.features}))
        else:
            # Another toolkit's grammar has features of other names, which are shown as they are.
            cells = {title: known[name] for name, title in _SHOWN.items() if name in known} or rule.features
            if not printed:
                print(*(f"{title:>10}" for title in (*cells, "score")), " rule")
            print(
                *(f"{value:{max(10, len(title))}.4g}" for title, value in cells.items()), f"{rule.score:10.2f} ", rule
            )
        printed += 1
    if not printed:
        log.info("No rule matches." + " Try --contains." * (not contains))
    elif next(found, None):
        log.info(f"There are more than these {printed}. --limit 0 prints them all.")
