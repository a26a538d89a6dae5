"""The `automata` commands."""

import logging
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from cyclopts import App, Parameter

from mtpipe.cli.arguments import Cluster, Count, Encoding, Flag, Place, Positive
lazy from mtpipe import automata
lazy from mtpipe.automata import Automaton, Grammar, Transducer, read, write
lazy from mtpipe.automata.limits import RULES
lazy from mtpipe.automata.objects import Tree, grammar_of
lazy from mtpipe.automata.reading import Loaded, expected
lazy from mtpipe.automata.writing import write_blocks
lazy from mtpipe.model.as_forest import decoding_forest
lazy from mtpipe.model.as_transducer import grammar_transducer
lazy from mtpipe.workflow.automata_training import train_automaton

app = App(name="automata", help="Weighted tree automata and transducers, in Tiburon's file formats.")

_File = Annotated[Place, Parameter(help="A file in Tiburon's format, or - for standard input.")]
_Limit = Annotated[Positive | None, Parameter(help="Stop past so many rules. The default is 2,000,000.")]
_Yields = Annotated[Flag, Parameter(alias="-y", help="Print the trees' leaves.")]
_By = Annotated[
    Literal["joint", "conditional", "state"],
    Parameter(help="Which of a state's rules in a transducer share a total: by root label, by left side, or all."),
]
_Output = Annotated[Place, Parameter(alias="-o", help="A file, or - for standard output.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class _Files:
    semiring: Annotated[
        Literal["probability", "tropical"], Parameter(alias="-m", help="Whether weights are probabilities or costs.")
    ] = "probability"
    encoding: Annotated[Encoding, Parameter(alias="-e", help="Of all that is read and written.")] = "utf-8"
    kind: Annotated[
        Literal["rtg", "cfg", "xr", "xrs", "tree", "string"] | None,
        Parameter(help="What the first file holds, if its shape leaves that open."),
    ] = None
    output: _Output = "-"

    def read(self, *paths: str) -> list[Loaded]:
        kinds = [self.kind, *[None] * len(paths)]
        return [
            read(path, semiring=self.semiring, kind=kind, encoding=self.encoding)
            for path, kind in zip(paths, kinds, strict=False)
        ]

    def automaton(self, path: str) -> Automaton:
        (found,) = self.read(path)
        return grammar_of(found, self.semiring) if isinstance(found, Tree) else expected(Automaton, found, path)

    def grammar(self, path: str) -> Grammar:
        return expected(Grammar, self.automaton(path), path)

    def write(self, automaton: Automaton) -> None:
        if not automaton.rules:
            logging.getLogger(__name__).info("The result is empty: it has no derivation.")
        write(automaton, self.output, encoding=self.encoding)

    def print(self, text: str, encoding: str | None = None) -> None:
        write_blocks([text, "\n" * bool(text)], self.output, encoding or self.encoding)


_PLAIN = _Files()


def _limit(limit: int | None) -> int:
    return limit or RULES


def _transducers(found: list[Loaded], paths: tuple[str, ...]) -> list[Transducer]:
    return [expected(Transducer, one, path) for one, path in zip(found, paths, strict=True)]


@app.command(sort_key=0)
def best(
    file: _File,
    /,
    *,
    k: Annotated[Positive, Parameter(name=["-k", "--k"], help="How many.")] = 1,
    yields: _Yields = False,
    files: _Files = _PLAIN,
) -> None:
    """Print a grammar's k best derivations, one `tree # weight` a line. After determinize, no tree comes twice."""
    found = automata.best(files.grammar(file), k, yields=yields)
    files.print(str(found))
    if len(found) < k:
        logging.getLogger(__name__).info(f"The grammar has only {len(found):,} derivations.")


@app.command(sort_key=1)
def sample(
    file: _File,
    /,
    *,
    n: Annotated[Positive, Parameter(name=["-n", "--n"], help="How many.")] = 1,
    seed: Annotated[int | None, Parameter(help="The same seed gives the same trees.")] = None,
    yields: _Yields = False,
    files: _Files = _PLAIN,
) -> None:
    """Print random trees of a grammar, each as likely as its share of the total weight."""
    files.print(str(automata.sample(files.grammar(file), n, yields=yields, seed=seed)))


@app.command(sort_key=2)
def info(file: _File, /, *, files: _Files = _PLAIN) -> None:
    """Print the numbers of states, rules and trees, and a transducer's class."""
    words = {"True": "yes", "False": "no", "inf": "infinite", "None": "too costly to count"}
    facts = automata.info(files.automaton(file))
    files.print("\n".join(f"{name}: {words.get(str(value), value)}" for name, value in facts.items()))


@app.command(sort_key=3)
def prune(
    file: _File,
    /,
    *,
    margin: Annotated[float, Parameter(help="In ln of probability, or in cost.")] = float("inf"),
    files: _Files = _PLAIN,
) -> None:
    """Drop the rules that are in no derivation within a margin of the best; by default, those in none at all."""
    files.write(automata.prune(files.automaton(file), margin))


@app.command(sort_key=4)
def normalize(file: _File, /, *, by: _By = "joint", files: _Files = _PLAIN) -> None:
    """Make each state's probabilities sum to 1, or its least cost 0."""
    files.write(automata.normalize(files.automaton(file), by))


@app.command(sort_key=5)
def determinize(file: _File, /, *, limit: _Limit = None, files: _Files = _PLAIN) -> None:
    """Give each tree of a grammar one derivation, with the sum of its weights."""
    files.write(automata.determinize(files.grammar(file), _limit(limit)))


@app.command(sort_key=6)
def intersect(first: _File, /, *others: _File, limit: _Limit = None, files: _Files = _PLAIN) -> None:
    """Intersect tree grammars and trees, or parse a string with a grammar."""
    files.write(automata.intersect(*files.read(first, *others), limit=_limit(limit)))  # type: ignore[arg-type]


@app.command(sort_key=7)
def apply(
    given: _File,
    /,
    *transducers: _File,
    backward: Annotated[Flag, Parameter(help="Find the inputs that give a tree, a grammar or a string.")] = False,
    limit: _Limit = None,
    files: _Files = _PLAIN,
) -> None:
    """Give the grammar of the outputs of transducers for a tree or a grammar. List them in the order that they run."""
    start, *others = files.read(given, *transducers)
    cascade = _transducers(others, transducers)
    files.write(automata.apply(start, *cascade, backward=backward, limit=_limit(limit)))  # type: ignore[arg-type]


@app.command(sort_key=8)
def compose(*transducers: _File, limit: _Limit = None, files: _Files = _PLAIN) -> None:
    """Make one transducer that does what several do in turn, or say which property is in the way."""
    files.write(automata.compose(*_transducers(files.read(*transducers), transducers), limit=_limit(limit)))


@app.command(sort_key=9)
def train(
    file: _File,
    examples: Place,
    /,
    *,
    iterations: Count = 10,
    by: _By = "joint",
    workers: Positive | None = None,
    cluster: Cluster | None = None,
    files: _Files = _PLAIN,
) -> None:
    """Set the weights of a grammar or a transducer by EM. Rules that end in the same `@ n` share a weight.

    Parameters
    ----------
    examples
        Trees or strings, one a line. For a transducer, each follows a line with its input tree.
    iterations
        Of EM.
    workers
        Count shards of the examples on this many cores.
    cluster
        Count them on a Dask cluster, named as for `run`.
    """
    work = partial(automata.train)
    if cluster or workers:
        work = partial(train_automaton, cluster=cluster or "local", workers=workers)
    files.write(work(files.automaton(file), examples, iterations=iterations, by=by, encoding=files.encoding).automaton)


@app.command(sort_key=10)
def draw(file: _File, /, *, files: _Files = _PLAIN) -> None:
    """Draw a tree, or a small grammar as a forest, in SVG."""
    (found,) = files.read(file)
    thing = found if isinstance(found, automata.Tree) else expected(automata.Grammar, found, file)
    files.print(automata.draw(thing), "utf-8")


@app.command(sort_key=11)
def export(model: Place, /, *, weight: str = "given_lhs", output: _Output = "-") -> None:
    """Write a string-to-tree (GHKM) model's rules as a transducer from target trees to source strings.

    Parameters
    ----------
    model
        WORKDIR, WORKDIR:VARIANT or an exported model.
    weight
        The feature that gives a rule's probability, such as given_fragment; or score, for exp of its model score.
    """
    _Files(output=output).write(grammar_transducer(model, weight))


@app.command(sort_key=12)
def forest(model: Place, sentence: str, /, *, margin: float = 5, scale: float = 1, output: _Output = "-") -> None:
    """Write a sentence's decoding forest as a tree grammar.

    Parameters
    ----------
    model
        WORKDIR, WORKDIR:VARIANT or an exported model.
    sentence
        Raw text.
    margin
        Keep the derivations whose model score is within this of the best.
    scale
        A derivation weighs exp(scale * score).
    """
    _Files(output=output).write(decoding_forest(model, sentence, margin=margin, scale=scale))
