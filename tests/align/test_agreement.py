from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mtpipe.align.agreement import IDENTICAL_PRIOR, LEXICAL_PRIOR, NULL_WEIGHT, expect, jump_weights
from mtpipe.align.events import ANY, FIRST_STEM, JUMP_EVENTS, JUMP_SHAPE, NULL, Stems, index_pairs
from mtpipe.align.hmm import DISTANCES, REACH
from mtpipe.core.ragged import Ragged
from tests.align import slow_model

STEMS = Stems(np.int32([0, 1, 1, 2]) + FIRST_STEM, np.int32([3, 2, 4, 5]) + FIRST_STEM)
STEM_COUNTS = (3, 4)
SENTENCES = st.lists(st.integers(0, 3), min_size=1, max_size=4)
LONG = [0, 1, 2, 3] * 5  # more than one block of lanes, and jumps beyond REACH


def random_model(pairs, parts, seed):
    batch, keys = index_pairs(*map(Ragged.from_lists, zip(*pairs, strict=True)), STEMS, parts)
    keys = [divmod(key, 1 << 32) for key in np.concatenate(keys).tolist()]
    return batch, keys, np.random.default_rng(seed).exponential(5, len(keys)).astype(np.float32)


def slow_expect(pairs, totals, earlier_jumps, hmm):
    counts, jumps, posteriors = Counter(), np.zeros(JUMP_SHAPE), [[], []]
    for words in pairs:
        stems, grids = [STEMS[side][words[side]].tolist() for side in (0, 1)], []
        for side, step in enumerate([1, -1]):  # a step of -1 turns (given, emitted) into (source, target)
            emissions = np.zeros((len(stems[1 - side]), len(stems[side]) + 1))
            for j, i in np.ndindex(emissions.shape):
                one, other = [*stems[side], NULL][i], stems[1 - side][j]
                count = totals[(one, other)[::step]] + IDENTICAL_PRIOR * (one == other)
                count += LEXICAL_PRIOR / STEM_COUNTS[1 - side]
                emissions[j, i] = count / (totals[(one, ANY)[::step]] + LEXICAL_PRIOR)
            emissions[:, -1] *= NULL_WEIGHT
            if hmm:
                classes, weights = [word + 1 for word in words[side]], jump_weights(*earlier_jumps[side])
                grid, *found = slow_model.hmm(emissions, classes, weights)
                jumps[side] += found
            grids.append(grid if hmm else slow_model.model1(emissions))
        forward, backward = grids[0][:, :-1].T, grids[1][:, :-1]
        posteriors = np.hstack([posteriors, [forward.ravel(), backward.ravel()]])
        for (i, j), agreed in np.ndenumerate(np.sqrt(forward * backward)):
            source, target = stems[0][i], stems[1][j]
            counts.update({(source, target): agreed, (source, ANY): agreed, (ANY, target): agreed})
        for side, step in enumerate([1, -1]):
            for stem, unlinked in zip(stems[1 - side], grids[side][:, -1], strict=True):
                counts.update({(NULL, stem)[::step]: unlinked, (NULL, ANY)[::step]: unlinked})
    return counts, jumps, posteriors


@given(
    st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=3), st.booleans(), st.integers(1, 3), st.integers(0)
)
def test_a_pass_agrees_with_listing_every_alignment(pairs, hmm, parts, seed):
    batch, keys, totals = random_model(pairs, parts, seed)
    earlier_jumps = totals[:JUMP_EVENTS].reshape(JUMP_SHAPE).astype(float)
    counts, jumps, posteriors = slow_expect(pairs, dict(zip(keys, totals, strict=True)), earlier_jumps, hmm)
    found = expect(batch, totals, STEM_COUNTS, hmm, posteriors=True)
    assert_allclose(found.posteriors, posteriors, rtol=1e-4)
    assert_allclose(found.counts[:JUMP_EVENTS], jumps.ravel(), rtol=1e-4)
    assert_allclose(found.counts[JUMP_EVENTS:], [counts[key] for key in keys[JUMP_EVENTS:]], rtol=1e-4)


def test_a_long_given_sentence_agrees_with_listing_every_alignment():
    batch, _, totals = random_model([(LONG, [1, 0, 2])], 1, 0)
    totals[JUMP_EVENTS:] = 0
    emissions = np.full((3, len(LONG) + 1), LEXICAL_PRIOR / STEM_COUNTS[1])
    emissions[0, :-1] += IDENTICAL_PRIOR * (STEMS.source[LONG] == STEMS.target[1])
    emissions[:, -1] *= NULL_WEIGHT
    weights = jump_weights(*totals[:JUMP_EVENTS].reshape(JUMP_SHAPE)[0].astype(float))
    posteriors, *jumps = slow_model.hmm(emissions, [word + 1 for word in LONG], weights)
    found = expect(batch, totals, STEM_COUNTS, hmm=True, posteriors=True)
    assert_allclose(found.posteriors[0], posteriors[:, :-1].T.ravel(), rtol=1e-4)
    assert_allclose(found.counts[:JUMP_EVENTS].reshape(JUMP_SHAPE)[0], jumps, rtol=1e-4)


def test_very_long_sentences_do_not_underflow():
    batch, _, totals = random_model([(LONG * 20, LONG * 15)], 1, 0)
    linked = (
        expect(batch, totals, (10**6, 10**6), hmm=True, posteriors=True).posteriors[0].reshape(400, 300).sum(axis=0)
    )
    assert ((linked > 0) & (linked < 1.001)).all()


def test_jump_weights_allow_for_what_was_on_offer():
    offered = np.tile(1e6 / (1 + abs(np.arange(DISTANCES) - REACH)), (3, 1))
    taken = offered.copy()
    taken[1, REACH + 1] *= 4
    weights = jump_weights(taken, offered)
    assert_allclose(weights / weights[0, 0], taken / offered, rtol=1e-2)


def test_stems_ignore_case_width_and_endings():
    source, target = pa.array(["（", "Paris", "کتابیں", "کتاب"]), pa.array(["parisian", "(", "park"])
    stems = Stems.of(source, target, 4)
    assert [(ids - FIRST_STEM).tolist() for ids in stems] == [[0, 1, 2, 2], [1, 0, 3]]
    assert len(set(np.concatenate(Stems.of(source, target, 0)))) == 6
