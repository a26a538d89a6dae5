"""Layers that record how to pass gradients back.

A sentence's result must not depend on its batch, but BLAS orders its sums by the shapes that it is given. So a trained
model's weights are multiples of 1/512, and whatever they multiply is first rounded to a multiple of 1/256. Every
product is then a multiple of 2**-17, and float32 adds those exactly, in any order, while the sums stay below 128.
Where they might not, `product` adds in float64, which is exact too.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mtpipe.core.arrays import F32, I32, I64
from mtpipe.core.jit import bare_kernel

WEIGHT_STEPS, VALUE_STEPS = 512, np.float32(256)
_EXACT = 127  # just under 2**24 times the step of a product
EMBEDDING = "embedding"
IGNORED = -1  # as a right answer: no loss for this row

Weights = dict[str, F32]  # all are matrices


def dense_weights(name: str, inputs: int, outputs: int, rng: np.random.Generator, gain: float = 1) -> Weights:
    matrix = rng.normal(0, gain / np.sqrt(inputs), (inputs, outputs)).astype(np.float32)
    return {name: matrix, f"{name}.bias": np.zeros((1, outputs), np.float32)}


@dataclass
class Value:
    data: F32  # [row, unit]
    gradient: F32 | None = None  # of the loss; None until something has used the value

    def receive(self, gradient: F32) -> None:
        self.gradient = gradient if self.gradient is None else self.gradient + gradient


@dataclass
class Tape:
    """One batch's way through the network. With `rng` it is training: units drop out and `backward` can follow."""

    weights: Weights
    rng: np.random.Generator | None = None
    loss: float = 0
    gradients: Weights = field(default_factory=dict)
    embedded: I64 = field(default_factory=lambda: np.zeros(0, np.int64))  # the rows of the embedding's gradient
    _steps: list[tuple[Value, Callable[[F32], None]]] = field(default_factory=list)

    def record(self, data: F32, backward: Callable[[F32], None]) -> Value:
        """A layer's output. `backward` will be given its gradient, and hands the layer's inputs theirs."""
        value = Value(data)
        if self.rng is not None:
            self._steps.append((value, backward))
        return value

    def backward(self) -> None:
        while self._steps:
            value, step = self._steps.pop()
            if value.gradient is not None:
                step(value.gradient)

    def rounded(self, data: F32) -> F32:
        return data if self.rng is not None else np.asarray(np.rint(data * VALUE_STEPS) / VALUE_STEPS, data.dtype)

    def product(self, left: F32, right: F32) -> F32:
        """Of rounded matrices, or stacks of them. No sum exceeds its row's norm times its column's."""
        if self.rng is None:
            rows, columns = np.einsum("...ik,...ik->...i", left, left), np.einsum("...kj,...kj->...j", right, right)
            if rows.max() * columns.max() > _EXACT**2:
                return (left.astype(np.float64) @ right.astype(np.float64)).astype(np.float32)
        return left @ right

    def mask(self, rows: int, units: int, rate: float) -> F32:
        """Dropout's factors."""
        if self.rng is None:
            return np.ones((rows, units), np.float32)
        return (self.rng.random((rows, units), np.float32) >= rate) * np.float32(1 / (1 - rate))

    def dropout(self, x: Value, rate: float, sentences: int) -> Value:
        """Drops the same units at all positions of a sentence."""
        if self.rng is None:
            return x
        mask = self.mask(sentences, x.data.shape[1], rate)

        def masked(data: F32) -> F32:
            return (data.reshape(-1, *mask.shape) * mask).reshape(data.shape)

        return self.record(masked(x.data), lambda gradient: x.receive(masked(gradient)))

    def embed(self, features: I32) -> Value:
        """For each row, the sum of the embeddings of its features; a negative one adds nothing."""
        rows, kinds = np.nonzero(features >= 0)
        rows, known, table = rows.copy(), features[rows, kinds].astype(np.int64), self.weights[EMBEDDING]

        def backward(gradient: F32) -> None:
            self.embedded, places = np.unique(known, return_inverse=True)
            self.gradients[EMBEDDING] = _sums(gradient, rows, places, len(self.embedded))

        return self.record(_sums(table, known, rows, len(features)), backward)

    def dense(self, name: str, x: Value) -> Value:
        matrix = self.weights[name]
        result = self.product(self.rounded(x.data), matrix)
        result += self.weights[f"{name}.bias"]

        def backward(gradient: F32) -> None:
            self.gradients[name] = x.data.T @ gradient
            self.gradients[f"{name}.bias"] = np.ones((1, len(gradient)), np.float32) @ gradient
            x.receive(gradient @ matrix.T)

        return self.record(result, backward)

    def relu(self, x: Value) -> Value:
        return self.record(np.maximum(x.data, 0), lambda gradient: x.receive(gradient * (x.data > 0)))

    def take(self, x: Value, rows: I64) -> Value:
        def backward(gradient: F32) -> None:
            x.receive(_sums(gradient, np.arange(len(rows)), rows, len(x.data)))

        return self.record(x.data[rows], backward)

    def add(self, x: Value, y: Value) -> Value:
        def backward(gradient: F32) -> None:
            x.receive(gradient)
            y.receive(gradient)

        return self.record(x.data + y.data, backward)

    def expect(self, scores: Value, answers: I32) -> None:
        """Adds the cross-entropy of each row's right answer to the loss."""
        chances = np.exp(np.maximum(scores.data - scores.data.max(axis=1, keepdims=True), -30))
        chances /= chances.sum(axis=1, keepdims=True)
        rows = np.flatnonzero(answers != IGNORED)
        self.loss -= float(np.log(chances[rows, answers[rows]]).sum())
        chances[rows, answers[rows]] -= 1
        chances[answers == IGNORED] = 0
        scores.receive(chances)


def _sums(table: F32, sources: I64, targets: I64, rows: int) -> F32:
    """A matrix in which row `targets[k]` has had row `sources[k]` of the table added, for every k."""
    sums = np.zeros((rows, table.shape[1]), np.float32)
    _add_rows(np.ascontiguousarray(table), sources, targets, sums)
    return sums


@bare_kernel
def _add_rows(table: F32, sources: I64, targets: I64, sums: F32) -> None:
    for k in range(len(sources)):
        source, target = table[sources[k]], sums[targets[k]]
        for unit in range(len(source)):
            target[unit] += source[unit]
