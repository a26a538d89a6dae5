"""EM for an automaton on a Dask cluster. Each shard's forests stay on a worker, and only weights and counts travel."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from mtpipe.automata.corpus import Examples, shards_of
from mtpipe.automata.normalizing import Normalization
from mtpipe.automata.shaping import A
from mtpipe.automata.training import ITERATIONS, Counts, Trained, build_forests, count_rules, run_em
from mtpipe.core.arrays import F64
from mtpipe.core.files import PathLike
from mtpipe.workflow.cluster import connect, resolve_cluster

if TYPE_CHECKING:
    from distributed import Client


class _Whole:
    """Dask would take a tuple or a dataclass apart, looking for futures in it."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __call__(self) -> object:
        return self.value


def train_automaton(
    automaton: A,
    examples: Examples,
    *,
    iterations: int = ITERATIONS,
    by: Normalization = "joint",
    encoding: str = "utf-8",
    cluster: "PathLike | Client" = "local",
    workers: int | None = None,
) -> Trained[A]:
    """Gives just what `mtpipe.automata.train` gives. Workers read their shards of a file themselves."""
    where, shards = resolve_cluster(cluster, workers), shards_of(examples, automaton, encoding)
    with connect(where) as client:
        # As the result of a task, and not scattered, a value outlives the worker that holds it.
        shared = client.submit(_Whole(automaton), pure=False)
        forests = [client.submit(partial(build_forests, shard=shard), shared, pure=False) for shard in shards]

        def expect(scores: F64) -> Iterator[Counts]:
            current = client.submit(_Whole(scores), pure=False)
            counts = [client.submit(count_rules, some, current, pure=False) for some in forests][::-1]
            while counts:
                yield counts.pop().result()

        return run_em(automaton, expect, iterations, by)
