"""Many arrays behind one pointer, for kernels that build linked structures as they go.

- A subclass of `Arenas` declares its arrays, after any that it inherits.
- Compiled code gets one pointer to a table of (address, length, capacity), so passing them all costs one register and
  no reference counts. Indexing is a bare multiply and add: there are no negative indices.
- `arena.new(n)` appends elements. If they do not fit it raises `Full`, and `Arenas.retry` makes that arena larger and
  starts the kernel again. Capacity that is never touched costs no memory.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numpy.typing import DTypeLike, NDArray

_ADDRESS, _LENGTH, _CAPACITY = range(_COLUMNS := 3)
_I64 = ir.IntType(64)


class Full(Exception):
    """An arena has run out of room."""


class Arena:
    """Declares one array of an `Arenas`. Its methods exist in compiled code; Python reads it with `Arenas.view`."""

    def __init__(self, dtype: DTypeLike, capacity: int = 1 << 16) -> None:
        self.dtype, self.capacity = np.dtype(dtype), capacity

    if TYPE_CHECKING:

        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __len__(self) -> int: ...
        def new(self, count: int) -> int: ...
        def append(self, value: Any) -> None: ...
        def truncate(self, length: int) -> None: ...
        def fill(self, length: int, value: Any) -> None: ...


class Arenas:
    _declared: ClassVar[dict[str, Arena]] = {}
    _rows: ClassVar[dict[str, int]]

    def __init_subclass__(cls) -> None:
        cls._declared = cls._declared | {name: arena for name, arena in vars(cls).items() if isinstance(arena, Arena)}
        cls._rows = {name: row for row, name in enumerate(cls._declared)}
        cls._numba_type_ = _ArenasType(cls)  # type: ignore[attr-defined]

    def __init__(self, **given: NDArray[Any]) -> None:
        """Arenas that are given an array wrap it; the others start empty."""
        self._table = np.zeros((len(self._declared), _COLUMNS), np.int64)
        self._address = self._table.ctypes.data
        self._arrays: dict[str, NDArray[Any]] = {}
        self._sizes = np.array([arena.dtype.itemsize for arena in self._declared.values()])
        for name in self._declared.keys() - given.keys():
            self._place(name, np.empty(self._declared[name].capacity, self._declared[name].dtype), 0)
        self.wrap(**given)

    def wrap(self, **given: NDArray[Any]) -> None:
        for name, array in given.items():
            self._place(name, np.ascontiguousarray(array, self._declared[name].dtype), array.size)

    def _place(self, name: str, array: NDArray[Any], length: int) -> None:
        self._arrays[name] = array
        self._table[self._rows[name]] = array.ctypes.data, length, array.size

    def view(self, name: str) -> NDArray[Any]:
        """The elements that an arena holds now."""
        return self._arrays[name][: self._table[self._rows[name], _LENGTH]]

    def clear(self) -> None:
        self._table[:, _LENGTH] = 0

    def size(self) -> int:
        """The bytes in use."""
        return int(self._table[:, _LENGTH] @ self._sizes)

    def _grow(self) -> None:
        for name, (_, length, capacity) in zip(self._declared, self._table.tolist(), strict=True):
            if 4 * length > capacity:  # those that would soon be full too, since each new start is costly
                self._place(name, np.empty(4 * length, self._declared[name].dtype), 0)

    @staticmethod
    def retry[T](attempt: Callable[[], T], *filled: Arenas) -> T:
        """Calls `attempt` until it fits. After a failure it finds all that it fills empty."""
        while True:
            try:
                return attempt()
            except Full:
                for arenas in filled:
                    arenas._grow()
                    arenas.clear()


class _ArenasType(types.Type):
    def __init__(self, cls: type[Arenas]) -> None:
        self.members = {name: _ArenaType(numba.from_dtype(arena.dtype)) for name, arena in cls._declared.items()}
        super().__init__(f"{cls.__module__}.{cls.__name__}")


class _ArenaType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Arena({element})")


@extending.register_model(_ArenasType)
@extending.register_model(_ArenaType)
class _RowPointer(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _I64.as_pointer())


@extending.unbox(_ArenasType)
def _unbox(kind: Any, arenas: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(arenas, "_address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _I64.as_pointer())
    c.pyapi.decref(address)
    return extending.NativeValue(pointer)


@infer_getattr
class _Members(AttributeTemplate):
    key = _ArenasType

    def generic_resolve(self, kind: _ArenasType, name: str) -> Any:
        return kind.members.get(name)


@lower_getattr_generic(_ArenasType)
def _member(context: Any, builder: Any, kind: _ArenasType, table: Any, name: str) -> Any:
    return builder.gep(table, [_I64(_COLUMNS * list(kind.members).index(name))])


def _constant(builder: Any, row: Any, column: int) -> Any:
    """Loads a column that no kernel changes, and says so, which lets LLVM keep it in a register."""
    value = builder.load(builder.gep(row, [_I64(column)]))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = context.get_data_type(signature.args[0].element).as_pointer()
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(builder.inttoptr(_constant(builder, arguments[0], _ADDRESS), kind), [index])


@extending.type_callable(operator.getitem)
def _type_get(context: Any) -> Any:
    return lambda arena, index: arena.element if isinstance(arena, _ArenaType) else None


@extending.lower_builtin(operator.getitem, _ArenaType, types.Integer)
def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.unpack_value(builder, signature.return_type, _element(context, builder, signature, arguments))


@extending.type_callable(operator.setitem)
def _type_set(context: Any) -> Any:
    return lambda arena, index, value: types.none if isinstance(arena, _ArenaType) else None


@extending.lower_builtin(operator.setitem, _ArenaType, types.Integer, types.Any)
def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    element, pointer = signature.args[0].element, _element(context, builder, signature, arguments)
    if isinstance(element, types.Record):
        cgutils.raw_memmove(builder, pointer, arguments[2], _I64(1), element.size)
    else:
        context.pack_value(builder, element, context.cast(builder, arguments[2], signature.args[2], element), pointer)
    return context.get_dummy_value()


@extending.type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda arena: types.int64 if isinstance(arena, _ArenaType) else None


@extending.lower_builtin(len, _ArenaType)
def _len(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(builder.gep(arguments[0], [_I64(_LENGTH)]))


def _resize(context: Any, builder: Any, row: Any, length: Any) -> None:
    builder.store(length, builder.gep(row, [_I64(_LENGTH)]))
    with builder.if_then(builder.icmp_signed(">", length, _constant(builder, row, _CAPACITY)), likely=False):
        context.call_conv.return_user_exc(builder, Full, ())


@extending.intrinsic
def _new(typing: Any, arena: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _len(context, builder, signature, arguments)
        _resize(context, builder, arguments[0], builder.add(first, arguments[1]))
        return first

    return types.int64(arena, types.int64), emit


def _method(function: Callable[..., Any]) -> None:
    options = {"jit_options": {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}, "strict": False}
    implementation = wraps(function)(lambda *arguments: function)  # Numba reads the signature from it
    extending.overload_method(_ArenaType, function.__name__, **options)(implementation)


@_method
def new(arena: Any, count: int) -> int:
    """Appends elements with undefined content, and returns the index of the first."""
    return _new(arena, count)


@_method
def append(arena: Any, value: Any) -> None:
    arena[_new(arena, 1)] = value


@_method
def truncate(arena: Any, length: int) -> None:
    _new(arena, length - len(arena))


@_method
def fill(arena: Any, length: int, value: Any) -> None:
    """Makes the arena this many copies of a value."""
    _new(arena, length - len(arena))
    for index in range(length):
        arena[index] = value
