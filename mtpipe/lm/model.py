"""An opened language model, ready for kernels."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, U8, as_int
from mtpipe.core.errors import MtpipeError
from mtpipe.core.jit import bare_kernel
from mtpipe.lm import bridge
from mtpipe.lm.bridge import call_index
from mtpipe.lm.state import STATE, Scorer, join, start

LN_10 = math.log(10)
_CHECKED_WORDS = 24


class LanguageModel:
    def __init__(self, path: Path, words: pa.Array, further: Sequence[Path] = ()) -> None:
        """Opens an ARPA file or a KenLM binary, for the target vocabulary `words`.

        Beside each `further` binary, a .npy file gives its index for each of the first model's.
        """
        self._model = bridge.open_model(path)
        self._calls = bridge.find_calls(self._model, path)
        self._further = [LanguageModel(other, pa.array([], pa.string())) for other in further]
        columns = [np.load(other.with_suffix(".npy")) for other in further]
        self._further_indices = np.stack(columns, axis=1).ravel() if further else np.zeros(0, np.int32)
        self.feature_names = ["lm", *(f"lm_{other.stem}" for other in further)]
        spelled = bridge.spell(words)
        self._index_of = self._look_up(spelled)
        self.begin, self.end = self._look_up(pa.array(["<s>", "</s>"])).tolist()
        sample = spelled[:_CHECKED_WORDS]
        # A model with rest costs scores an open fragment otherwise, so the fragment is closed by a word that it lacks.
        found = self.score(np.append(0, self._index_of[: len(sample)]).astype(np.int32))
        expected = self._model.score(" ".join(["<unk>", *sample.to_pylist()]), bos=False, eos=False)
        if not math.isclose(found, expected, rel_tol=1e-4, abs_tol=1e-3):
            raise MtpipeError(f"KenLM scores {path} as {expected}, and mtpipe as {found}. Install mtpipe again.")

    def _look_up(self, spelled: pa.Array) -> I32:
        _, offsets, text = spelled.cast(pa.large_string()).buffers()
        indices = np.empty(len(spelled), np.int32)
        starts = np.frombuffer(offsets, np.int64, len(spelled) + 1).copy()
        _look_up(Scorer(calls=self._calls), np.frombuffer(text or b"", np.uint8).copy(), starts, indices)
        return indices

    def indices(self, words: list[str]) -> I32:
        """KenLM's index of each of some words outside the vocabulary."""
        return self._look_up(bridge.spell(pa.array(words, pa.string())))

    def scorer(self) -> Scorer:
        """Its weights are 1 for the first model and 0 for the others, until the caller changes them."""
        return Scorer(
            calls=np.concatenate([model._calls for model in (self, *self._further)]),
            weights=np.eye(len(self.feature_names))[0],
            scratch=np.zeros(4, STATE),
            index_of=self._index_of,
            further=self._further_indices,
        )

    def score(self, indices: I32) -> float:
        """The first model's base 10 log probability of a fragment, given as KenLM's indices."""
        return _score(self.scorer(), indices, np.zeros(2 * len(self.feature_names), STATE))


@bare_kernel
def _look_up(lm: Scorer, text: U8, starts: I64, indices: I32) -> None:
    calls = lm.calls[0]
    for word in range(len(indices)):
        length = starts[word + 1] - starts[word]
        indices[word] = call_index(calls.index, calls.vocabulary, as_int(text.ctypes.data) + starts[word], length)


@bare_kernel
def _score(lm: Scorer, indices: I32, states: np.ndarray) -> float:
    total = np.float64(0)
    for word in indices:
        total += start(lm, states[len(lm.calls)], as_int(word))
        total += join(lm, states[0], states[len(lm.calls)])
    return float(total)
