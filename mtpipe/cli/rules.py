"""`mtpipe rules` and `mtpipe score rules`."""

import logging
from itertools import islice
from json import dumps
from typing import Annotated, Literal

from cyclopts import Parameter, validators

_Text = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
_SHOWN = {
    "given_source": "p|source",
    "given_target": "p|target",
    "given_lhs": "p|root",
    "given_fragment": "p|fragment",
}


def rules(
    model: str,
    /,
    *,
    source: _Text = None,
    target: _Text = None,
    fragment: _Text = None,
    label: _Text = None,
    contains: bool = False,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 20,
    json: bool = False,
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
    from mtpipe.model.lookup import RuleBook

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


def score_rules(
    source: str,
    target: str,
    /,
    *,
    gold_links: str | None = None,
    links: str | None = None,
    gold_trees: str | None = None,
    trees: str | None = None,
    gold_from: int | None = None,
    rules: Literal["minimal", "moses", "default"] = "minimal",
    json: bool = False,
) -> None:
    """Score the string-to-tree rules of automatic links and trees against those of gold ones.

    Parameters
    ----------
    source
        Tokenised sentences, one a line.
    target
        Their tokenised translations.
    gold_links
        As for `score alignments`. Only the sure ones are used.
    links
        Automatic links: a line for each pair, such as 0-0 1-2, source first.
    gold_trees
        A bracketed tree for each target sentence.
    trees
        Automatic trees. By default, those of mtpipe's English parser.
    gold_from
        The first position in the gold links. By default it is 0 if any link there has a 0, and otherwise 1.
    rules
        Minimal rules, or composed ones too: under Moses' limits, or under mtpipe's.
    json
        Print one JSON list, with unrounded scores.
    """
    from mtpipe.evaluate import rule_quality

    files = {"gold_links": gold_links, "links": links, "gold_trees": gold_trees, "trees": trees}
    scores = rule_quality.score_rules(source, target, gold_from=gold_from, rules=rules, **files)
    if json:
        print(dumps([score._asdict() for score in scores]))
        return
    print(f"{'links':10} {'trees':10} {'rules':>9} {'precision':>9} {'recall':>9} {'F-score':>9}")
    for score in scores:
        print(f"{score.links:10} {score.trees:10} {score.rules:9,}", *(f"{share:9.1f}" for share in score[3:]))
