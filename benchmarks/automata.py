"""k-best, intersection, determinisation and EM on 100,000 rules or more; beside Tiburon, if it is given.

python -m benchmarks.automata [--tiburon CLASSPATH] [--rules N] [--only NAME ...]

Each time is the CPU time of a whole command: starting, reading, working and writing. The inputs are random, with a
fixed seed. Where Tiburon runs, the two programs' results are compared.
"""

import argparse
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import MTPIPE, print_row, timed
from mtpipe import automata

K, ITERATIONS = 10_000, 5


class Task(NamedTuple):
    files: dict[str, list[str]]
    ours: str
    theirs: str


def forest(rules: int, labels: int, cyclic: bool = False) -> list[str]:
    """Ten rules a state, in eight layers. The start state is above them all."""
    rng, width = random.Random(0), rules // 80 + 1
    lines = ["top", *(f"top -> S(s0_{n}) # {rng.uniform(0.1, 1):.4f}" for n in range(width))]
    for layer in range(8):
        for state, choice in np.ndindex(width, 10):
            below = rng.randrange(8) if cyclic and choice == 0 else layer + 1
            children = " ".join(f"s{below}_{rng.randrange(width)}" for _ in range(2))
            rhs = f"w{rng.randrange(labels)}" if below == 8 else f"A{rng.randrange(labels)}({children})"
            lines.append(f"s{layer}_{state} -> {rhs} # {rng.uniform(0.01, 0.2):.4f}")
    return lines


def best(rules: int) -> Task:
    return Task({"g": forest(rules, 1000, cyclic=True)}, f"best g -k {K}", f"-k {K} g")


def intersect(rules: int) -> Task:
    """With a grammar of two states that weighs each label by whether it is in a left or a right subtree."""
    rng = random.Random(1)
    sides = [*(f"A{n}(left right)" for n in range(1000)), *(f"w{n}" for n in range(1000))]
    other = [f"{state} -> {side} # {rng.uniform(0.1, 1):.4f}" for state in ("left", "right") for side in sides]
    return Task({"g": forest(rules, 1000), "h": ["t", "t -> S(left)", *other]}, "intersect g h", "g h")


def determinize(rules: int) -> Task:
    """A forest with a twin of each state, so that every tree has many derivations."""
    rng, (start, *lines) = random.Random(2), forest(rules // 2, 1_000_000)
    sides = [line.partition(" #")[0] for line in lines]
    twins = [re.sub(r"\bs(?=\d)", lambda match: "t" if not match.start() else rng.choice("st"), side) for side in sides]
    same = [f"{twin} #{line.partition(' #')[2]}" for twin, line in zip(twins, lines, strict=True)]
    return Task({"g": [start, *lines, *same]}, "determinize g", "-d 30 g")


def train(rules: int) -> Task:
    """A tree-to-string transducer that may swap any two subtrees, with twenty translations of each word."""
    rng, words = random.Random(3), rules // 20
    lines = ["q", "q.X(x0: x1:) -> q.x0 q.x1", "q.X(x0: x1:) -> q.x1 q.x0"]
    lines += [f"q.e{word} -> f{(word + n) % words}" for word in range(words) for n in range(20)]

    def pair(size: int, topic: int) -> tuple[str, str]:
        if size == 1:
            word = (topic + rng.randrange(30)) % words
            return f"e{word}", f"f{(word + rng.randrange(20)) % words}"
        (left, one), (right, other) = pair(cut := rng.randrange(1, size), topic), pair(size - cut, topic)
        return f"X({left} {right})", f"{one} {other}" if rng.random() < 0.7 else f"{other} {one}"

    pairs = [line for _ in range(rules // 100) for line in pair(8, rng.randrange(words))]
    return Task({"t": lines, "d": pairs}, f"train t d --iterations {ITERATIONS}", f"-t {ITERATIONS} d t")


def _weights(output: str) -> list[tuple[str, float]]:
    parts = (line.partition("#") for line in output.splitlines())
    return [(" ".join(text.split()), float(weight)) for text, _, weight in parts if weight]


def _agree(name: str, ours: str, theirs: str) -> bool:
    """To the six decimals that Tiburon prints. It leaves out the rules that training never uses."""
    if name == "best":
        own, other = ([weight for _, weight in _weights(output)] for output in (ours, theirs))
    elif name == "train":
        trained, used = dict(_weights(ours)), _weights(theirs)
        own, other = [trained[rule] for rule, _ in used], [weight for _, weight in used]
    else:
        own, other = (list(automata.best(automata.parse_grammar(output), 100).scores) for output in (ours, theirs))
    return len(own) == len(other) > 0 and np.allclose(own, other, rtol=1e-3, atol=1e-6)


def _tasks(names: list[str], rules: int) -> Iterator[tuple[str, Task, Path]]:
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            task = TASKS[name](rules)
            for file, lines in task.files.items():
                Path(folder, file).write_text("\n".join(lines) + "\n")
            yield name, task, Path(folder)


TASKS = {make.__name__: make for make in (best, intersect, determinize, train)}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--tiburon", metavar="CLASSPATH", help="absolute")
    options.add_argument("--rules", type=int, default=100_000)
    options.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    options.add_argument("--limit", type=int, default=600, help="CPU seconds, after which Tiburon is stopped")
    arguments = options.parse_args()
    for _, task, folder in _tasks(arguments.only, 400):  # so that no kernel is compiled while it is timed
        timed(*MTPIPE, "automata", *task.ours.split(), cwd=folder)
    for name, task, folder in _tasks(arguments.only, arguments.rules):
        ours, peers, note = timed(*MTPIPE, "automata", *task.ours.split(), cwd=folder), {}, ""
        if arguments.tiburon:
            java = "java", "-XX:+UseSerialGC", "-Xmx3g", "-Xss256m", "-cp", arguments.tiburon, "edu.isi.tiburon.Tiburon"
            limited = f'ulimit -t {arguments.limit}; "$@" || [ $? -gt 128 ]'  # a signal ends it at the limit
            theirs = timed("sh", "-c", limited, "sh", *java, *task.theirs.split(), cwd=folder)
            peers, note = {"Tiburon": theirs.cpu_s}, "Tiburon was stopped unfinished"
            if theirs.cpu_s < 0.9 * arguments.limit:  # the limit and this count of seconds differ a little
                note = "same weights" if _agree(name, ours.output, theirs.output) else "OTHER WEIGHTS"
        print_row(f"{name}, {len(next(iter(task.files.values()))) - 1:,} rules", ours.cpu_s, peers, note)


if __name__ == "__main__":
    main()
