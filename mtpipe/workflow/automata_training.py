"""EM for an automaton on a Dask cluster. Each shard's forests stay on a worker, and only weights and counts travel."""

from collections.abc import Iterator

lazy from distributed import Client

from mtpipe.automata.corpus import Examples, Shard, shards_of, with_text
from mtpipe.automata.normalizing import Normalization
from mtpipe.automata.objects import Automaton
from mtpipe.automata.training import ITERATIONS, Counts, Forests, Trained, build_forests, count_rules, run_em
from mtpipe.core.arrays import F64
from mtpipe.core.files import PathLike
from mtpipe.workflow.cluster import connect, resolve_cluster

_TASKS = 64  # at most, since each reads the file up to its own shards


class _Whole[T]:
    """Dask would take a tuple or a dataclass apart, looking for futures in it."""

    def __init__(self, value: T) -> None:
        self.value = value

    def __call__(self) -> T:
        return self.value


def _build(automaton: Automaton, shards: _Whole[list[Shard]]) -> list[Forests]:
    return [build_forests(automaton, shard) for shard in with_text(shards())]


def _count(forests: list[Forests], scores: F64) -> list[Counts]:
    return [count_rules(some, scores) for some in forests]


def train_automaton[A: Automaton](
    automaton: A,
    examples: Examples,
    *,
    iterations: int = ITERATIONS,
    by: Normalization = "joint",
    encoding: str = "utf-8",
    cluster: PathLike | Client = "local",
    workers: int | None = None,
) -> Trained[A]:
    """Gives just what `mtpipe.automata.train` gives. Workers read their shards of a file themselves."""
    where, shards = resolve_cluster(cluster, workers), shards_of(examples, automaton, encoding)
    size = len(shards) // _TASKS + 1
    runs = [shards[start : start + size] for start in range(0, len(shards), size)]
    with connect(where) as client:
        # As the result of a task, and not scattered, a value outlives the worker that holds it.
        shared = client.submit(_Whole(automaton), pure=False)
        forests = [client.submit(_build, shared, _Whole(run), pure=False) for run in runs]

        def expect(scores: F64) -> Iterator[Counts]:
            current = client.submit(_Whole(scores), pure=False)
            counts = [client.submit(_count, some, current, pure=False) for some in forests][::-1]
            while counts:
                yield from counts.pop().result()

        return run_em(automaton, expect, iterations, by)
