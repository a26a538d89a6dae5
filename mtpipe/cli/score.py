"""`mtpipe score`."""

from json import dumps
from typing import Annotated

from cyclopts import App, Parameter

from mtpipe.cli.rules import score_rules
from mtpipe.core.settings.evaluate import Brevity, Evaluate

Flag = Annotated[bool, Parameter(negative="")]
app = App(name="score", help="Score translations with BLEU, chrF and TER, or word alignments or rules.")


@app.default
def score(
    hypothesis: str,
    /,
    *references: str,
    lowercase: Flag = False,
    tokenized: Flag = False,
    brevity: Brevity = Evaluate.model_fields["brevity"].default,
    target_lang: str = "en",
    json: Flag = False,
) -> None:
    """Score translations with BLEU, chrF and TER.

    Parameters
    ----------
    hypothesis
        The translations, one a line.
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
    json
        Print one JSON object, with unrounded scores.
    """
    from mtpipe.evaluate.metrics import score_files

    settings = Evaluate(lowercase=lowercase, brevity=brevity)
    scores = score_files(hypothesis, *references, settings=settings, language=target_lang, tokenized=tokenized)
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
    links: str,
    gold: str,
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
    from mtpipe.align.quality import score_alignments

    scores = score_alignments(links, gold, links_from=links_from, gold_from=gold_from, start=start)
    if json:
        print(dumps(scores))
        return
    for name in ("precision", "recall", "error_rate"):
        print(f"{name.replace('_', ' '):10} {scores[name]:6.2f}")
    print(f"{scores['pairs']:,} pairs; gold positions count from {scores['gold_from']}")


app.command(score_rules, name="rules")
