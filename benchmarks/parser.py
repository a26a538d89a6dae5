"""Bracket F1 and words a second on lower-cased trees, with the parser's own tags; beside Berkeley's, if it is given.

python -m benchmarks.parser TREEBANK [--model FILE] [--berkeley JAR GRAMMAR] [--sample N]
"""

import argparse
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.measuring import timed
from mtpipe.syntax.brackets import score_brackets
from mtpipe.syntax.parser import Parser
from mtpipe.syntax.penn import escape, read_trees
from mtpipe.syntax.treebank import Treebank
from mtpipe.syntax.trees import Trees

REPEATS = 5  # of mtpipe's run, which is otherwise too short to time


def run_mtpipe(parser: Parser, sentences: pa.ListArray) -> tuple[Trees, float]:
    parser.bracket(sentences[:1])
    started = time.process_time()
    for _ in range(REPEATS):
        lines = parser.bracket(sentences)
    return read_trees(lines)[0], (time.process_time() - started) / REPEATS


def run_berkeley(jar: str, grammar: str, sentences: pa.ListArray, cased: bool) -> tuple[Trees, float]:
    def run(lines: list[str]) -> tuple[list[str], float]:
        command = ["java", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-jar", jar, "-gr", grammar]
        done = timed(*command, given="\n".join(lines) + "\n")
        return done.output.split("\n")[:-1], done.cpu_s

    loading = run(["yes"])[1]
    lines = escape(pc.binary_join(sentences, " "))
    trees, seconds = run((lines if cased else pc.utf8_lower(lines)).to_pylist())  # a lower-case grammar knows -lrb-
    return read_trees(trees)[0], seconds - loading


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("treebank")
    options.add_argument("--model", help="instead of the English one")
    options.add_argument("--berkeley", nargs=2, metavar=("JAR", "GRAMMAR"))
    options.add_argument("--sample", type=int, help="use only so many trees, drawn with a fixed seed")
    options.add_argument("--cased", action="store_true", help="leave the words as they are")
    arguments = options.parse_args()

    bank = Treebank.read([arguments.treebank])
    rows = np.sort(np.random.default_rng(0).permutation(len(bank.words))[: arguments.sample])
    gold, sentences = Trees.from_arrow(bank.trees.to_arrow().take(rows)), bank.words.take(rows)
    if not arguments.cased:
        sentences = pa.ListArray.from_arrays(sentences.offsets, pc.utf8_lower(sentences.flatten()))
    runs = {"mtpipe": run_mtpipe(Parser.load(arguments.model), sentences)}
    if arguments.berkeley:
        runs["Berkeley"] = run_berkeley(*arguments.berkeley, sentences, arguments.cased)

    words = len(sentences.flatten())
    print(f"{len(sentences):,} sentences, {words:,} words; CPU seconds, loading left out\n")
    print("| parser | precision | recall | F1 | tags | words a second |\n| --- | --- | --- | --- | --- | --- |")
    for name, (trees, seconds) in runs.items():
        figures = " | ".join(f"{figure:.1f}" for figure in score_brackets(gold, trees))
        print(f"| {name} | {figures} | {words / seconds:,.0f} |")


if __name__ == "__main__":
    main()
