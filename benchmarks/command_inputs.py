"""The files that `benchmarks.commands` works on. They have the same names at each size."""

import random
import shutil
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from benchmarks.corpus import write_lines
from mtpipe.text.reading import read_lines

_PARALLEL = {"ja": "ja-en/train.{}.gz", "zh": "zh-en/train/*.{}.gz", "es": "es-en-speech/train.{}.gz"}
_SPEECH = """source = "es"
target = "en"
[data]
train = [{ source = "es-train.es", target = "es-train.en" }]
dev = { source = "es-dev.es", references = ["es-dev.en"] }
test = { source = "es-test.es", references = ["es-test.en"] }
[variants]
ghkm.grammar = { kind = "ghkm", graft = { entities = true, modality = true } }
phrase.grammar.kind = "phrase"
"""
_HELD_OUT = {"es": 200}  # lines, where not all: string-to-tree decoding of speech is slow
_ENGLISH_TO_TRANSLATE, _TREES_TO_LEARN = 3_000, 2_000
_LABELS, _WORDS, _EXAMPLES = 30, 50_000, 20_000


def write_inputs(data: Path, folder: Path, every: int) -> None:
    """Takes one line in so many, and makes the automata that much smaller."""

    def thin(name: str, pattern: str, most: int | None = None) -> list[str]:
        lines = list(islice(chain.from_iterable(map(read_lines, sorted(data.glob(pattern)))), 0, most, every))
        write_lines(folder / name, lines)
        return lines

    for language, pattern in _PARALLEL.items():
        for side in (language, "en"):
            thin(f"{language}-train.{side}", pattern.format(side))
            for part in ("dev", "test"):
                thin(f"{language}-{part}.{side}", f"{Path(pattern).parts[0]}/{part}*.{side}", _HELD_OUT.get(language))
    (folder / "es.toml").write_text(_SPEECH)
    thin("test.plf", "es-en-speech/test.plf.gz")
    sources, targets, _ = (thin(f"gold.{part}", f"gold-alignments/ja-en.{part}") for part in ("ja", "en", "gold"))
    write_lines(folder / "diagonal.links", map(_diagonal, sources, targets, strict=True))
    thin("treebank", "treebank/craft.trees.gz", _TREES_TO_LEARN)
    shutil.copyfile(data / "entities/wikigold.conll.gz", folder / "entities.gz")
    english, rng = thin("wiki.en", "ur-en/mono.en.gz"), random.Random(0)
    write_lines(folder / "input.en", english[: _ENGLISH_TO_TRANSLATE // every])
    write_lines(folder / "garbled.en", (_garbled(line.split(), rng) for line in english))
    words = dict.fromkeys(word for line in english for word in line.split() if word.isalpha() and word.istitle())
    write_lines(folder / "glossary.tsv", (f"{word}\t{word.upper()}" for word in words))
    for name, lines in _automata(_WORDS // every, _EXAMPLES // every, rng).items():
        write_lines(folder / name, lines)


def _diagonal(source: str, target: str) -> str:
    return " ".join(f"{at}-{at}" for at in range(min(len(source.split()), len(target.split()))))


def _garbled(words: list[str], rng: random.Random) -> str:
    """As a translation might be: a third of the words are wrong, and the two parts of the sentence change places."""
    cut, changed = rng.randint(0, len(words)), [word if rng.random() < 2 / 3 else word[::-1] for word in words]
    return " ".join(changed[cut:] + changed[:cut])


def _automata(words: int, examples: int, rng: random.Random) -> dict[str, Iterator[str]]:
    """A recursive grammar with few states and a large lexicon, and transducers that reorder and translate its trees."""
    pairs = [(label, rng.randrange(_LABELS), rng.randrange(_LABELS)) for label in range(_LABELS) for _ in range(20)]

    def grammar() -> Iterator[str]:
        yield "s0"
        yield from (
            f"s{top} -> A{top}(s{left} s{right}) # {rng.uniform(0.01, 0.035):.4f}" for top, left, right in pairs
        )
        yield from (
            f"s{word % _LABELS} -> e{word} # {rng.uniform(0.1, 1) * _LABELS / words:.3g}" for word in range(words)
        )

    def transducer(old: str, new: str, tree: bool = True) -> Iterator[str]:
        yield "q"
        for label in range(_LABELS):
            for order in ("q.x0 q.x1", "q.x1 q.x0"):
                yield f"q.A{label}(x0: x1:) -> {f'A{label}({order})' if tree else order} # {rng.uniform(0.1, 1):.4f}"
        yield from (f"q.{old}{word} -> {new}{(word + n) % words} # 0.5" for word in range(words) for n in range(2))

    def example(size: int) -> tuple[str, str]:
        if size == 1:
            return f"f{(word := rng.randrange(words))}", f"g{(word + rng.randrange(2)) % words}"
        (left, one), (right, other) = example(cut := rng.randrange(1, size)), example(size - cut)
        return f"A{rng.randrange(_LABELS)}({left} {right})", rng.choice((f"{one} {other}", f"{other} {one}"))

    tree, string = example(25)
    return {
        "g.rtg": grammar(),
        "t.xr": transducer("e", "f"),
        "u.xrs": transducer("f", "g", tree=False),
        "pairs": chain.from_iterable(example(8) for _ in range(examples)),
        "tree": iter([tree]),
        "string": iter([string]),
    }
