"""`mtpipe score`."""

from json import dumps
from typing import Annotated

from cyclopts import Parameter

from mtpipe.core.settings.evaluate import Brevity, Evaluate

Flag = Annotated[bool, Parameter(negative="")]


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
