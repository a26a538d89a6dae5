"""Numba's options and its cache, in one place.

- `@kernel` marks a function that Python calls. It is compiled on first use and cached on disk.
- `@helper` and `@inline` mark functions that only compiled code calls. They are cached as part of their kernel.
- The `bare_` forms run without Numba's runtime: they cannot allocate, and pay no reference count for their arrays.
- `@search_kernel` is a bare kernel for large code whose loops are short: none is unrolled or vectorised.

Numba notices a change only in a kernel's own file, so the cache folder is named by a hash of that file and of all
that it imports from this package. The folder is the user's, so a read-only install works and installs share it.
A file lock makes one process compile while the others wait for its result.
Settings are left out of that hash, so a kernel takes their constants as arguments, never as globals.
"""

import inspect
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import llvmlite.binding as llvm
import numba
import platformdirs
import xxhash
from numba.core import caching, codegen, compiler, registry
lazy from filelock import FileLock

from mtpipe.core.errors import InputError

COMPILING = "Compiling kernels for this machine. This happens once; later runs start at once."
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from mtpipe\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def cache_root() -> Path:
    return Path(os.environ.get("MTPIPE_CACHE") or platformdirs.user_cache_dir("mtpipe")).absolute()


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A module's source, and those modules of this package that it imports and that may hold compiled code."""
    source = path.read_bytes()
    imported = []
    for module, names in _IMPORT.findall(source.decode()):
        base = _PACKAGE.joinpath(*module.split("."))
        imported += [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
    return source, [file for file in imported if file.is_file() and file.parent.name != "settings"]


@cache
def _cache_folder(path: Path) -> Path:
    files = [path]
    for file in files:
        files += [imported for imported in dict.fromkeys(_read(file)[1]) if imported not in files]
    digest = xxhash.xxh3_64_hexdigest(b"".join(_read(file)[0] for file in files))
    return cache_root() / f"numba-{numba.__version__}" / f"{path.stem}-{digest}"


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file = file
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> _Locator:
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(_cache_folder(Path(self._py_file)))

    def get_source_stamp(self) -> str:
        return _cache_folder(Path(self._py_file)).name

    def get_disambiguator(self) -> str:
        return str(self._line)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


@cache
def _announce() -> None:
    logging.getLogger(__name__).info(COMPILING)


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce()
        return compiled


class _Kernel(registry.CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        folder = _cache_folder(Path(inspect.getfile(self.py_func)))
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError(f"Kernels cannot be kept in {cache_root()}. Set MTPIPE_CACHE to a folder you can write.")
        # Numba's own lock comes first, as it does when one kernel calls another, so that threads cannot deadlock.
        with (
            numba.core.compiler_lock.global_compiler_lock,
            FileLock(folder / f"{self.__name__}.lock", is_singleton=True),
        ):
            return super().compile(signature)


class _Part(codegen.JITCodeLibrary):
    """A helper's code, which is optimised and made into machine code only within its kernel.

    Numba would do both for each helper with all that it calls, which repeats the work at every level of calls.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None) if self._finalized else self._codegen


class _Rolled(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


def _compiler(library: type[codegen.JITCodeLibrary]) -> type[compiler.Compiler]:
    class Compiler(compiler.Compiler):
        def compile_extra(self, function: Callable[..., Any]) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return Compiler


def _entry[F: Callable[..., Any]](
    library: type[codegen.JITCodeLibrary] = codegen.JITCodeLibrary, **options: bool
) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        dispatcher = _Kernel(function, targetoptions=_OPTIONS | options, pipeline_class=_compiler(library))
        dispatcher._cache = _Cache(function)
        return cast(F, dispatcher)

    return decorate


def _inner[F: Callable[..., Any]](**options: bool) -> Callable[[F], F]:
    decorate = numba.jit(**_OPTIONS, no_cpython_wrapper=True, pipeline_class=_compiler(_Part), **options)
    return cast(Callable[[F], F], decorate)


kernel = _entry(_nrt=True)
helper = _inner(_nrt=True)
inline = _inner(forceinline=True)
bare_kernel = _entry(_nrt=False)
search_kernel = _entry(_Rolled, _nrt=False)
bare_helper = _inner(_nrt=False)
bare_inline = _inner(_nrt=False, forceinline=True)
