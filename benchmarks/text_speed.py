"""How fast a file is tokenised, in CPU time: python benchmarks/text_speed.py FILE LANGUAGE

With sacremoses installed, it is timed too, once for each distinct white-space chunk.
"""

import importlib.util
import sys
from collections.abc import Callable
from time import process_time

from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import chunks_of, tokenize


def seconds(work: Callable[[], object]) -> float:
    started = process_time()
    work()
    return process_time() - started


def main(path: str, language: str) -> None:
    lines = list(read_lines(path))
    chunks = chunks_of(lines).flatten()

    def report(name: str, first: Callable[[], object], everything: Callable[[], object]) -> None:
        print(f"{name}: first line {1000 * seconds(first):.0f} ms, {len(chunks) / seconds(everything):,.0f} words/s")

    def moses(texts: list[str]) -> object:
        import sacremoses

        tokenizer = sacremoses.MosesTokenizer(language)
        return [tokenizer.tokenize(text, escape=False) for text in texts]

    report("mtpipe", lambda: tokenize(lines[:1], language), lambda: tokenize(lines, language))
    if importlib.util.find_spec("sacremoses"):
        report("sacremoses", lambda: moses(lines[:1]), lambda: moses(chunks.unique().to_pylist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
