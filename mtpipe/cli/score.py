"""The `score` commands."""

from json import dumps
from typing import Literal

from cyclopts import App

from mtpipe.cli.arguments import Encoding, Flag, Language, Place
from mtpipe.core.settings.evaluate import Brevity, Evaluate
lazy from mtpipe.align.quality import score_alignments
lazy from mtpipe.evaluate import rule_quality
lazy from mtpipe.evaluate.metrics import score_files

app = App(name="score", help="Score translations with BLEU, chrF and TER, or word alignments or rules.")


@app.default
def score(
    hypothesis: Place,
    /,
    *references: Place,
    lowercase: Flag = False,
    tokenized: Flag = False,
    brevity: Brevity = Evaluate.model_fields["brevity"].default,
    target_lang: Language = "en",
    encoding: Encoding = "utf-8",
    json: Flag = False,
) -> None:
    """Score translations with BLEU, chrF and TER.

    Parameters
    ----------
    hypothesis
        The translations, one a line, or - for standard input.
    references
        One file for each reference translation. An empty line is a missing reference.
    lowercase
        Ignore case in BLEU and chrF. TER always ignores it.
    tokenized
        Split on white space only.
    brevity
        The reference length in BLEU's brevity penalty: IBM's closest, or NIST's shortest.
    target_lang
        The language of the translations. It matters for those written without spaces, such as zh and ja.
    encoding
        Of all the files.
    json
        Print one JSON object, with unrounded scores.
    """
    settings = Evaluate(lowercase=lowercase, brevity=brevity)
    scores = score_files(
        hypothesis, *references, settings=settings, language=target_lang, tokenized=tokenized, encoding=encoding
    )
    if json:
        print(dumps(scores))
        return
    precisions = "/".join(f"{precision:.1f}" for precision in scores["precisions"])
    print(f"BLEU {scores['bleu']:6.2f}  {scores['signature']}")
    print(f"{'':13}{precisions}, brevity penalty {scores['brevity_penalty']:.3f}, length {scores['length_ratio']:.3f}")
    print(f"chrF {scores['chrf']:6.2f}  {scores['chrf_signature']}")
    print(f"TER  {scores['ter']:6.2f}  {scores['ter_signature']}")
    if scores["without_reference"]:
        print(f"Lines left out because they have no reference: {scores['without_reference']:,}")


@app.command
def alignments(
    links: Place,
    gold: Place,
    /,
    *,
    links_from: int = 0,
    gold_from: int | None = None,
    start: int | None = None,
    json: Flag = False,
) -> None:
    """Score word alignments against gold links: precision, recall and error rate.

    Parameters
    ----------
    links
        A line of links for each pair, such as 0-0 1-2, source first.
    gold
        The same, with 1?2 or 1p2 for a link that is only possible; or a link a line, as at NAACL 2003.
    links_from
        The position of a sentence's first word in LINKS.
    gold_from
        The same for GOLD. By default it is 0 if any link there has a 0, and otherwise 1.
    start
        The line of LINKS at which the gold pairs start, if it has other pairs too.
    json
        Print one JSON object, with unrounded scores.
    """
    scores = score_alignments(links, gold, links_from=links_from, gold_from=gold_from, start=start)
    if json:
        print(dumps(scores))
        return
    for name in ("precision", "recall", "error_rate"):
        print(f"{name.replace('_', ' '):10} {scores[name]:6.2f}")
    print(f"{scores['pairs']:,} pairs; gold positions count from {scores['gold_from']}")


@app.command(name="rules")
def score_rules(
    source: Place,
    target: Place,
    /,
    *,
    gold_links: Place | None = None,
    links: Place | None = None,
    gold_trees: Place | None = None,
    trees: Place | None = None,
    gold_from: int | None = None,
    rules: Literal["minimal", "moses", "default"] = "minimal",
    json: Flag = False,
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
    files = {"gold_links": gold_links, "links": links, "gold_trees": gold_trees, "trees": trees}
    scores = rule_quality.score_rules(source, target, gold_from=gold_from, rules=rules, **files)
    if json:
        print(dumps([score._asdict() for score in scores]))
        return
    print(f"{'links':10} {'trees':10} {'rules':>9} {'precision':>9} {'recall':>9} {'F-score':>9}")
    for score in scores:
        print(f"{score.links:10} {score.trees:10} {score.rules:9,}", *(f"{share:9.1f}" for share in score[3:]))
