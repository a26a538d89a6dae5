"""Training by Adam, with a learning rate that rises quickly and then falls in a line to zero."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from mtpipe.core.arrays import F32, I64
from mtpipe.core.jit import bare_kernel
from mtpipe.syntax.network.batches import by_length
from mtpipe.syntax.network.tape import EMBEDDING, WEIGHT_STEPS, Tape, Weights

_BATCH_WORDS = 600
_RATE, _EMBEDDING_RATE, _WARM_UP = 0.002, 0.008, 0.02
_MAX_NORM = 1.0 * _BATCH_WORDS  # of a batch's gradient
_DECAY = np.float32(0.05)
_MEAN_RATE, _SQUARE_RATE, _TINY = np.float32(0.1), np.float32(0.02), np.float32(1e-5)

Lesson = Callable[[Tape], None]  # runs one batch forward, and notes its loss


@cache
def blas() -> ThreadpoolController:
    """For `with blas().limit(limits=1)`: small products gain nothing from threads, and workers fill the cores."""
    return ThreadpoolController().select(user_api="blas")


def shuffled_batches(lengths: I64, rng: np.random.Generator) -> list[I64]:
    order = rng.permutation(len(lengths))
    groups = by_length(lengths[order], _BATCH_WORDS)
    return [order[groups[k]] for k in rng.permutation(len(groups))]


def fit(
    weights: Weights, lessons: Callable[[], list[Lesson]], epochs: int, rng: np.random.Generator
) -> Iterator[float]:
    """Changes the weights in place, yielding each epoch's loss. After the last they are rounded, as `Tape` needs."""
    moments = {name: np.zeros((2, *matrix.shape), np.float32) for name, matrix in weights.items()}
    for epoch in range(epochs):
        loss, batches = 0.0, lessons()
        with blas().limit(limits=1):
            for step, lesson in enumerate(batches):
                tape = Tape(weights, rng)
                lesson(tape)
                tape.backward()
                done = (epoch + (step + 0.5) / len(batches)) / epochs
                _update(tape, moments, min(done / _WARM_UP, 1 - done))
                loss += tape.loss
        if epoch == epochs - 1:
            for matrix in weights.values():
                matrix[:] = np.rint(matrix * WEIGHT_STEPS) / WEIGHT_STEPS
        yield loss


def _update(tape: Tape, moments: Weights, pace: float) -> None:
    norm = np.sqrt(sum(float(np.vdot(gradient, gradient)) for gradient in tape.gradients.values()))
    scale = np.float32(_MAX_NORM / max(norm, _MAX_NORM))
    for name, gradient in tape.gradients.items():
        rows, rate = (tape.embedded, _EMBEDDING_RATE) if name == EMBEDDING else (np.arange(len(gradient)), _RATE)
        _adam(tape.weights[name], moments[name], rows, gradient, scale, np.float32(rate * pace))


@bare_kernel
def _adam(matrix: F32, moments: F32, rows: I64, gradient: F32, scale: np.float32, rate: np.float32) -> None:
    for at in range(len(rows)):
        weight, mean, square = matrix[rows[at]], moments[0, rows[at]], moments[1, rows[at]]
        for k in range(len(weight)):
            slope = gradient[at, k] * scale
            mean[k] += _MEAN_RATE * (slope - mean[k])
            square[k] += _SQUARE_RATE * (slope * slope - square[k])
        for k in range(len(weight)):
            weight[k] -= rate * (mean[k] / (np.sqrt(square[k]) + _TINY) + _DECAY * weight[k])
