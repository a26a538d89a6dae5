"""A bidirectional LSTM layer. BLAS does the products, one position of a whole batch at a time; kernels do the gates."""

import numpy as np

from mtpipe.core.arrays import F32
from mtpipe.core.jit import bare_inline, bare_kernel
from mtpipe.syntax.network.batches import Batch
from mtpipe.syntax.network.tape import VALUE_STEPS, Tape, Value, Weights, dense_weights

_INPUT, _FORGET, _OUTPUT, _CANDIDATE = range(_GATES := 4)
_HALF, _ONE, _TANH_LIMIT = np.float32(0.5), np.float32(1), np.float32(4.97)
_ODD, _EVEN = np.array([[135135, 17325, 378, 1], [135135, 62370, 3150, 28]], np.float32)


def bilstm_weights(name: str, inputs: int, units: int, rng: np.random.Generator) -> Weights:
    weights: Weights = {}
    for direction in (f"{name}.forward", f"{name}.backward"):
        weights |= dense_weights(direction, inputs, _GATES * units, rng)
        weights[f"{direction}.state"] = rng.normal(0, 0.5 / np.sqrt(units), (units, _GATES * units)).astype(np.float32)
    return weights


def bilstm(tape: Tape, name: str, x: Value, batch: Batch, dropout: float) -> Value:
    """Each row's forward state and then its backward state; zeros for padding."""
    mirror, real = batch.mirror(), batch.real().reshape(-1, 1).astype(np.float32)
    ahead = _lstm(tape, f"{name}.forward", x, batch.width, dropout)
    back = _lstm(tape, f"{name}.backward", tape.take(x, mirror), batch.width, dropout)

    def backward(gradient: F32) -> None:
        first, second = np.hsplit(gradient * real, 2)
        ahead.receive(np.ascontiguousarray(first))
        back.receive(second[mirror])

    return tape.record(np.hstack([ahead.data, back.data[mirror]]) * real, backward)


def _lstm(tape: Tape, name: str, x: Value, width: int, dropout: float) -> Value:
    matrix, inputs = tape.weights[f"{name}.state"], tape.dense(name, x)
    units, length = len(matrix), len(x.data) // width
    gates = inputs.data.reshape(length, width, _GATES, units)  # overwritten by their activations
    cells, states = np.zeros((2, length + 1, width, units), np.float32)  # before each position, and after the last
    mask, recurrent = tape.mask(width, units, dropout), np.zeros((width, _GATES * units), np.float32)
    for at in range(length):
        if at:
            np.matmul(states[at] * mask, matrix, out=recurrent)  # exact: states are rounded, and within 1 of zero
        _step(gates[at], recurrent, cells[at], cells[at + 1], states[at + 1])

    def backward(gradient: F32) -> None:
        from_above, transposed = gradient.reshape(length, width, units), np.ascontiguousarray(matrix.T)
        d_gates, (d_cell, d_state) = np.empty_like(gates), np.zeros((2, width, units), np.float32)
        for at in reversed(range(length)):
            _step_back(gates[at], cells[at], cells[at + 1], from_above[at] + d_state, d_cell, d_gates[at])
            d_state = (d_gates[at].reshape(width, -1) @ transposed) * mask
        d_inputs = d_gates.reshape(length * width, -1)
        tape.gradients[f"{name}.state"] = (states[:-1] * mask).reshape(-1, units).T @ d_inputs
        inputs.receive(d_inputs)

    return tape.record(states[1:].reshape(-1, units), backward)


@bare_inline
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-4. Unlike a call to the C library, it compiles to vector code."""
    x = _TANH_LIMIT if x > _TANH_LIMIT else x
    x = -_TANH_LIMIT if x < -_TANH_LIMIT else x
    s = x * x
    odd = x * (_ODD[0] + s * (_ODD[1] + s * (_ODD[2] + s * _ODD[3])))
    return np.float32(odd / (_EVEN[0] + s * (_EVEN[1] + s * (_EVEN[2] + s * _EVEN[3]))))


@bare_kernel
def _step(gates: F32, recurrent: F32, before: F32, cell: F32, state: F32) -> None:
    # Each loop touches few arrays, so that LLVM can rule out their overlap and vectorise it.
    units = cell.shape[1]
    for row in range(len(gates)):
        for kind in range(_GATES):
            gate, more = gates[row, kind], recurrent[row, kind * units :]
            scale, shift = (_ONE, np.float32(0)) if kind == _CANDIDATE else (_HALF, _HALF)  # tanh, or the logistic
            for k in range(units):
                gate[k] = shift + scale * _tanh(scale * (gate[k] + more[k]))
        own = gates[row]
        for k in range(units):
            cell[row, k] = own[_FORGET, k] * before[row, k] + own[_INPUT, k] * own[_CANDIDATE, k]
        for k in range(units):
            state[row, k] = np.rint(own[_OUTPUT, k] * _tanh(cell[row, k]) * VALUE_STEPS) / VALUE_STEPS


@bare_kernel
def _step_back(gates: F32, before: F32, cell: F32, d_state: F32, d_cell: F32, d_gates: F32) -> None:
    """Fills `d_gates`, and turns `d_cell` from the gradient of `cell` into that of `before`."""
    units = cell.shape[1]
    for row in range(len(gates)):
        own, d_own, carried = gates[row], d_gates[row], d_cell[row]
        for k in range(units):
            squashed, output, d_out = _tanh(cell[row, k]), own[_OUTPUT, k], d_state[row, k]
            d_own[_OUTPUT, k] = d_out * squashed * output * (_ONE - output)
            carried[k] += d_out * output * (_ONE - squashed * squashed)
        for k in range(units):
            candidate, gate, d_sum = own[_CANDIDATE, k], own[_INPUT, k], carried[k]
            d_own[_INPUT, k] = d_sum * candidate * gate * (_ONE - gate)
            d_own[_CANDIDATE, k] = d_sum * gate * (_ONE - candidate * candidate)
        for k in range(units):
            forget, d_sum = own[_FORGET, k], carried[k]
            d_own[_FORGET, k] = d_sum * before[row, k] * forget * (_ONE - forget)
            carried[k] = d_sum * forget
