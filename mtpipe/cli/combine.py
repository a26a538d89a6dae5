"""The `combine` command."""

from mtpipe.cli.arguments import Files, Language, Output, Place
lazy from mtpipe.workflow import combining


def combine(
    *systems: Place,
    output: Output,
    dev: Files = None,
    test: Files = None,
    test_nbest: Files = None,
    nbest: int = 50,
    target_lang: Language = "en",
    workers: int = 1,
) -> None:
    """Make one model of several systems, which chooses among their translations by consensus.

    Parameters
    ----------
    systems
        WORKDIR, for all of its systems, WORKDIR:VARIANT, an exported model, or a file of n-best lists for dev.
    output
        The folder to write, which `translate` and `compare` accept.
    dev
        A source file and its references, to tune the systems' weights on. The default is the first work directory's.
    test
        The same, to score on.
    test_nbest
        For each file of n-best lists among the systems, in order, its file for the test set.
    nbest
        How many translations each system puts forward.
    target_lang
        The target language's code, if all systems are files.
    workers
        Translate on this many cores.
    """
    sets = {"dev": dev or (), "test": test or (), "test_nbest": test_nbest or ()}
    made = combining.combine(*systems, output=output, nbest=nbest, target_lang=target_lang, workers=workers, **sets)
    for (name, score), weight in zip(made["dev_bleu"]["members"].items(), made["weights"].values(), strict=False):
        print(f"{name}: weight {abs(weight):.2f}, dev BLEU {score:.2f}")
    tested = f", test BLEU {made['test']['bleu']:.2f}" if "test" in made else ""
    print(f"{output}: dev BLEU {made['dev_bleu']['combined']:.2f}{tested}")
