"""KenLM, called from compiled code: about a seventh of the cost of a call through its Python API.

The Python API opens a model and owns it, so KenLM's exceptions stay Python's. Kernels then call the C++ methods that
the extension module exports, through their addresses. All that is assumed of KenLM 0.3.0's layout is in this file,
and `LanguageModel` (in model.py) checks the result against the Python API whenever a model is opened.
"""

import ctypes
import sys
from pathlib import Path
from typing import Any

import kenlm
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from mtpipe.core.errors import InputError, MtpipeError

MAX_CONTEXT = 5  # KENLM_MAX_ORDER - 1
CALLS = np.dtype(
    [(name, np.int64) for name in ("model", "vocabulary", "order", "index", "full_score", "extend_left", "unrest")]
)
_MAGIC = b"mmap lm http://kheafield.com/code"
_FIRST_MEMBER = object.__basicsize__  # where a Cython object's C members start
_STATE_SIZE = 8 * MAX_CONTEXT + 4
_REST_PROBING = 1
_UINT64 = "y" if sys.platform == "darwin" else "m"  # how uint64_t is mangled

# Mangled names, by lm::ngram::ModelType: the template's arguments, and the numbers that its back-references take.
_HASHED = "INS1_12HashedSearchINS0_{}EEENS0_17ProbingVocabularyEE"
_TRIE = "INS0_4trie10TrieSearchINS0_{}ENS3_{}EEENS0_16SortedVocabularyEE"
_MODEL_TYPES = [(_HASHED.format(value), "8", "9", "17Probing") for value in ("12BackoffValue", "9RestValue")] + [
    (_TRIE.format(quantize, pointers), "A", "B", "16Sorted")
    for pointers in ("11DontBhiksha", "12ArrayBhiksha")
    for quantize in ("12DontQuantize", "18SeparatelyQuantize")
]


class _BaseModel(ctypes.Structure):
    """lm::base::Model, in lm/virtual_interface.hh."""

    _fields_ = [(name, ctypes.c_size_t) for name in ("vtable", "state_size", "begin", "null", "vocabulary")]


def spell(words: pa.Array) -> pa.Array:
    """Each word as the LM writes it. Those that look like its own symbols get one more backslash, and stay words."""
    return pc.replace_substring_regex(words, r"^(\\*<(s|/s|unk|UNK)>)$", r"\\\1")


def is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def open_model(path: Path, config: Any = None) -> Any:
    try:
        return kenlm.Model(str(path), config or _quiet())
    except (OSError, UnicodeDecodeError) as error:
        reason = " ".join(str(error.__cause__ or error).split(" threw ")[-1].split())[:300]
        raise InputError(
            f"{path}: KenLM cannot read this language model ({reason}). Give an ARPA or KenLM file."
        ) from None


def _quiet() -> Any:
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    return config


def build_binary(arpa: Path, binary: Path) -> None:
    """Writes KenLM's probing binary, which opens by mapping."""
    config = _quiet()
    # The Python API hides Config::write_mmap. It follows arpa_complain, whose place depends on the C++ library.
    memory = (ctypes.c_char * type(config).__basicsize__).from_address(id(config))
    before = bytes(memory)
    config.arpa_complain = kenlm.ARPALoadComplain.ALL
    complain = next(at for at, byte in enumerate(bytes(memory)) if byte != before[at])
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    name = ctypes.create_string_buffer(bytes(binary))
    ctypes.c_void_p.from_address(id(config) + complain // 8 * 8 + 8).value = ctypes.addressof(name)
    open_model(arpa, config)


def find_calls(model: Any, path: Path) -> np.ndarray:
    """The addresses that kernels need, as one CALLS record, for a model that `open_model` gave."""
    library = ctypes.CDLL(kenlm.__file__)
    kind = ctypes.c_int(0)  # an ARPA file leaves it so, and is loaded as a probing model
    library._ZN2lm5ngram15RecognizeBinaryEPKcRNS0_9ModelTypeE(bytes(path), ctypes.byref(kind))
    arguments, state, pointer, vocabulary = _MODEL_TYPES[kind.value]
    method = f"_ZNK2lm5ngram6detail12GenericModel{arguments}"
    names = (
        f"_ZNK2lm5ngram{vocabulary}Vocabulary5IndexERK11StringPiece",
        f"{method}9FullScoreERKNS0_5StateEjRS{state}_",
        f"{method}10ExtendLeftEPKjS{pointer}_PKf{_UINT64}hPfRh",
        f"{method}14InternalUnRestEPK{_UINT64}S{pointer}_h",
    )
    index, full_score, extend_left, unrest = (ctypes.cast(library[name], ctypes.c_void_p).value for name in names)
    this = ctypes.c_size_t.from_address(id(model) + _FIRST_MEMBER).value
    base = _BaseModel.from_address(this)
    if base.state_size != _STATE_SIZE:
        raise MtpipeError(
            f"kenlm was built for another order than {MAX_CONTEXT + 1}. Reinstall it with MAX_ORDER unset."
        )
    unrest = unrest if kind.value == _REST_PROBING else 0  # other models have no rest costs to take back
    return np.array([(this, base.vocabulary, model.order, index, full_score, extend_left, unrest)], CALLS)


_I8, _I32, _I64, _FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
_RETURN = ir.LiteralStructType([_FLOAT, _I8, _I8, _I64, _FLOAT])  # lm::FullScoreReturn
_SCORE = (types.float32, types.float32, types.uint8, types.int64)  # prob, rest, independent_left, extend_left


def _call(builder: Any, result: Any, function: Any, arguments: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(function, kind.as_pointer()), arguments, **options)


def _call_for_score(builder: Any, function: Any, arguments: list[Any]) -> list[Any]:
    result = cgutils.alloca_once(builder, _RETURN)
    _call(builder, ir.VoidType(), function, [result, *arguments], arg_attrs={0: ("sret",)})  # Arm has a register for it
    return [builder.load(cgutils.gep_inbounds(builder, result, 0, field)) for field in (0, 4, 2, 3)]


@extending.intrinsic
def address(typing: Any, record: Any) -> Any:
    return types.int64(record), lambda context, builder, signature, arguments: builder.ptrtoint(arguments[0], _I64)


@extending.intrinsic
def later(typing: Any, record: Any, places: Any) -> Any:
    """The record that lies so many places after this one."""
    return record(record, types.int64), lambda context, builder, signature, values: builder.gep(values[0], values[1:])


@extending.intrinsic
def call_index(typing: Any, function: Any, vocabulary: Any, text: Any, length: Any) -> Any:
    """Vocabulary::Index(StringPiece)."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        piece = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, arguments[2:]))
        return _call(builder, _I32, arguments[0], [arguments[1], piece])

    return types.int32(*[types.int64] * 4), emit


@extending.intrinsic
def call_full_score(typing: Any, function: Any, model: Any, state: Any, word: Any, out_state: Any) -> Any:
    """Model::FullScore: gives prob, rest, independent_left and extend_left."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, _call_for_score(builder, arguments[0], arguments[1:]))

    return types.Tuple(_SCORE)(*[types.int64] * 5), emit


@extending.intrinsic
def call_extend_left(typing: Any, function: Any, model: Any, arguments: Any) -> Any:
    """Model::ExtendLeft, with its arguments up to backoff_out in a tuple: gives the same, and next_use."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        next_use = cgutils.alloca_once(builder, _I8)
        passed = [values[1], *cgutils.unpack_tuple(builder, values[2]), next_use]
        score = _call_for_score(builder, values[0], passed)
        return context.make_tuple(builder, signature.return_type, [*score, builder.load(next_use)])

    return types.Tuple((*_SCORE, types.uint8))(types.int64, types.int64, types.UniTuple(types.int64, 6)), emit


@extending.intrinsic
def call_unrest(typing: Any, function: Any, model: Any, begin: Any, end: Any, first_length: Any) -> Any:
    """Model::InternalUnRest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, _FLOAT, arguments[0], list(arguments[1:]))

    return types.float32(*[types.int64] * 5), emit
