"""The batched network against a plain one in float64, a sentence and a word at a time."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.syntax.chart import Spans
from mtpipe.syntax.network.batches import MAX_WORDS, Batch, pieces
from mtpipe.syntax.network.learning import _adam
from mtpipe.syntax.network.spelling import Spelling
from mtpipe.syntax.network.tape import EMBEDDING, Tape
from mtpipe.syntax.parser import Parser, teach_spans
from mtpipe.syntax.tagger import Tagger
from tests.syntax.test_chart import binary_trees


class KeepAll:
    """A source of chance under which nothing drops out, and dropout scales by one."""

    def random(self, shape):
        return np.ones(shape)


class SteadyTape(Tape):
    def mask(self, rows, units, rate):
        return np.ones((rows, units), np.float32)


def plain_loss(weights, features, tags, tree, labels):
    def dense(name, x):
        return x @ weights[name] + weights[f"{name}.bias"][0]

    def lstm(name, xs):
        state = cell = np.zeros(len(weights[f"{name}.state"]))
        for x in xs:
            i, f, o, g = np.split(dense(name, x) + state @ weights[f"{name}.state"], 4)
            cell = cell / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
            state = np.tanh(cell) / (1 + np.exp(-o))
            yield state

    def surprise(scores, right):
        return np.log(np.exp(scores).sum()) - scores[right]

    xs = [weights[EMBEDDING][row[row >= 0]].sum(axis=0) for row in features]
    for layer in ("lstm0", "lstm1"):
        ahead, back = list(lstm(f"{layer}.forward", xs)), list(lstm(f"{layer}.backward", xs[::-1]))[::-1]
        xs = np.hstack([ahead, back])
    fences = np.hstack([[0 * ahead[0], *ahead], [*back, 0 * back[0]]])
    scores = dense("span", dense("span.start", fences).clip(0)) @ dense("span.end", fences).clip(0).T
    trees = binary_trees(0, len(xs))
    loss = surprise(np.array([sum(scores[span] for span in some) for some in trees]), trees.index(tree))
    for (start, end), label in zip(tree, labels, strict=True):
        hidden = dense("label.start", fences[start]) + dense("label.end", fences[end])
        loss += surprise(dense("label", hidden.clip(0)), label)
    return loss + sum(surprise(dense("tag", x), tag) for x, tag in zip(xs, tags, strict=True))


@settings(max_examples=4)
@given(st.lists(st.integers(1, 4), min_size=2, max_size=3), st.integers(0, 1000))
def test_loss_and_gradients_agree_with_the_plain_network(lengths, seed):
    rng = np.random.default_rng(seed)
    tagger = Tagger.untrained(Spelling(pa.array(list("abcdef"))), ["N", "V", "A"], rng)
    tagger = Parser.untrained(tagger, [[], ["S"], ["NP"]], rng).tagger
    for name, matrix in tagger.weights.items():
        matrix *= 20 if name == EMBEDDING else 2
        if name in ("span.start.bias", "span.end.bias", "label.start.bias"):
            matrix += rng.choice([-3, 3], matrix.shape)  # away from the kink, where rounding flips a gradient
    first = np.cumsum([0, *lengths[:-1]])
    features, tags = rng.integers(-1, 6, (sum(lengths), 3), np.int32), rng.integers(0, 3, sum(lengths), np.int32)
    trees = [options[rng.integers(len(options))] for options in (binary_trees(0, n) for n in lengths)]
    labels = [rng.integers(0, 3, len(tree)) for tree in trees]

    tape, batch = SteadyTape(tagger.weights, KeepAll()), Batch(first, np.array(lengths))
    states = tagger.teach(tape, batch, features[batch.tokens()], tags[batch.tokens()])
    teach_spans(tape, batch, states, Spans(*np.concatenate(trees).T, np.concatenate(labels)))
    tape.backward()
    embedding = np.zeros_like(tagger.weights[EMBEDDING])
    embedding[tape.embedded] = tape.gradients[EMBEDDING]
    gradients = tape.gradients | {EMBEDDING: embedding}

    weights = {name: matrix.astype(np.float64) for name, matrix in tagger.weights.items()}

    def loss(changed):
        cases = zip(np.split(features, first[1:]), np.split(tags, first[1:]), trees, labels, strict=True)
        return sum(plain_loss(weights | changed, *case) for case in cases)

    base = loss({})
    assert tape.loss == pytest.approx(base, rel=0.01)
    assert gradients.keys() == weights.keys()
    for name, gradient in gradients.items():
        norm = np.linalg.norm(gradient)
        way = gradient / norm if norm > 1e-3 else np.full(gradient.shape, gradient.size**-0.5)
        slope = (loss({name: weights[name] + 1e-5 * way.astype(np.float64)}) - base) / 1e-5
        assert slope == pytest.approx(norm, rel=0.03, abs=0.02), name


@given(st.integers(1, 3000), st.integers(1, 40), st.integers(0, 1000))
def test_products_are_those_of_integers_whatever_their_size(limit, rows, seed):
    rng = np.random.default_rng(seed)
    left, right = rng.integers(-limit, limit, (rows, 300)), rng.integers(-limit, limit, (300, 50))
    product = Tape({}).product((left / 256).astype(np.float32), (right / 512).astype(np.float32))
    assert np.array_equal(product, ((left @ right) / 2**17).astype(np.float32))


@given(st.integers(0, 1000))
def test_adam_agrees_with_its_formula_and_leaves_other_rows_alone(seed):
    rng = np.random.default_rng(seed)
    matrix, moments = rng.random((4, 9), np.float32), rng.random((2, 4, 9), np.float32)
    rows, gradient = np.array([3, 1]), rng.random((2, 9), np.float32)
    mean, square = 0.9 * moments[0, rows] + 0.1 * gradient / 2, 0.98 * moments[1, rows] + 0.02 * (gradient / 2) ** 2
    expected = matrix.copy()
    expected[rows] -= 0.1 * (mean / (np.sqrt(square) + 1e-5) + 0.05 * matrix[rows])
    _adam(matrix, moments, rows, gradient, np.float32(0.5), np.float32(0.1))
    assert matrix == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(1, 200)), max_size=4))
def test_pieces_cover_each_sentence_and_end_at_full_stops_where_they_can(shapes):
    sentences = [["." if (at + 1) % period == 0 else "a" for at in range(length)] for length, period in shapes]
    first, lengths = pieces(pa.array(sentences, pa.list_(pa.string())))
    ends, at = (first + lengths).tolist(), 0
    assert first.tolist() == [0, *ends][:-1] and all(0 < n <= MAX_WORDS for n in lengths)
    for length, period in shapes:
        inner = [end - at for end in ends if at < end < at + length]
        assert bool(inner) == (length > MAX_WORDS) and (not length or at + length in ends)
        assert period > 100 or all(end % period == 0 for end in inner)
        at += length
