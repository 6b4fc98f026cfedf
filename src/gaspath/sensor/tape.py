"""An array function recorded once, as a list of NumPy calls between fixed buffers, and then played back.

On one sample's tiny arrays the cost is in the calls, not the arithmetic. Playing back spares the Python
between the calls, every slice and reshape, all work on constants, repeated expressions and allocation.
It also spares NumPy's general iterator, as each operand is laid out flat, in the result's size and type.
"""

import operator
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gaspath.core.types import Array

Arrays = Mapping[str, Any]


class Tape:
    """``function(xp, arrays)``, for arrays shaped like those of ``example``. It may not branch on them."""

    def __init__(self, function: Callable[[Any, Arrays], Arrays], example: Arrays) -> None:
        self._source, self._lock, recorder = (function, example), threading.Lock(), _Recorder()
        self._inputs = {name: np.array(value, order="C") for name, value in example.items()}
        found = function(recorder, {name: _Traced(recorder, one) for name, one in self._inputs.items()})
        self._outputs = {name: _value(one) for name, one in found.items()}
        self._calls = recorder.calls

    def __call__(self, given: Arrays) -> dict[str, Array]:
        with self._lock:
            for name, buffer in self._inputs.items():
                buffer[...] = given[name]
            for call in self._calls:
                call()
            return {name: buffer.copy() for name, buffer in self._outputs.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        # A copied view would no longer follow its buffer, so a copy of a tape records itself anew.
        return Tape, self._source


class _Traced(NDArrayOperatorsMixin):
    """A buffer, or a view of one, that the tape rewrites each time."""

    def __init__(self, recorder: "_Recorder", value: Array) -> None:
        self.recorder, self.value, self.shape = recorder, value, value.shape

    def __bool__(self) -> bool:
        raise TypeError("A recorded function cannot branch on its arrays.")

    def __getitem__(self, key: Any) -> "_Traced":
        view = self.value[key]
        if view.size and not np.may_share_memory(view, self.value):
            raise TypeError("A recorded function can index only by slices; use take.")
        return _Traced(self.recorder, view)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        return self.recorder.matmul(*operands) if ufunc is np.matmul else self.recorder.apply(ufunc, operands)

    def sum(self, axis: int, keepdims: bool = False) -> "_Traced":
        return self.recorder.reduce(np.add, self, axis, keepdims)

    def any(self, axis: int, keepdims: bool = False) -> "_Traced":
        return self.recorder.reduce(np.logical_or, self, axis, keepdims)

    def all(self, axis: int, keepdims: bool = False) -> "_Traced":
        return self.recorder.reduce(np.logical_and, self, axis, keepdims)


class _Recorder:
    """The ``xp`` of a function that is being recorded. Constants are plain arrays and numbers."""

    abs, exp, log, sqrt, tanh, isnan = np.abs, np.exp, np.log, np.sqrt, np.tanh, np.isnan
    maximum, minimum, float64 = np.maximum, np.minimum, np.float64

    def __init__(self) -> None:
        self.calls: list[Callable[[], Any]] = []
        self._known: dict[Hashable, Array] = {}

    def apply(self, ufunc: Any, operands: Sequence[Any]) -> _Traced:
        if ufunc is np.power and isinstance(operands[1], int) and operands[1] == 2:
            ufunc, operands = np.square, operands[:1]
        values = [_value(one) for one in operands]
        result, dtype = np.ascontiguousarray(ufunc(*values)), np.result_type(*values)
        key = (ufunc, *map(_identity, operands))
        if key not in self._known:
            self._known[key] = result
            flat = [self._flat(one, result.shape, dtype) for one in operands]
            self._record(ufunc, *flat, result.ravel())
        return _Traced(self, self._known[key])

    def reduce(self, ufunc: Any, values: _Traced, axis: int, keepdims: bool) -> _Traced:
        if values.shape[axis] == 1:
            return _Traced(self, values.value if keepdims else values.value.squeeze(axis))
        result = np.ascontiguousarray(ufunc.reduce(values.value, axis, keepdims=keepdims))
        lines = self._flat(_Traced(self, np.moveaxis(values.value, axis, -1)))
        self._record(
            ufunc.reduceat, lines, np.arange(0, len(lines), values.shape[axis]), 0, None, result.ravel()
        )
        return _Traced(self, result)

    def max(self, values: _Traced, axis: int, keepdims: bool = False) -> _Traced:
        return self.reduce(np.maximum, values, axis, keepdims)

    def argmax(self, values: _Traced, axis: int) -> _Traced:
        return self._into(values.value.argmax, axis)

    def matmul(self, left: Any, right: Any) -> _Traced:
        if len(right.shape) > 2:
            return self._into(np.matmul, _value(left), _value(right))
        dtype = np.result_type(_value(left), _value(right))
        rows = self._flat(left, dtype=dtype).reshape(-1, left.shape[-1])
        product = self._into(rows.dot, self._flat(right, dtype=dtype).reshape(right.shape))
        return self.reshape(product, (*left.shape[:-1], right.shape[1]))

    def take(self, values: Any, indices: Any, axis: int) -> _Traced:
        result = np.ascontiguousarray(np.take(_value(values), _value(indices), axis))
        # The default mode writes to a copy first.
        self._record(_value(values).take, _value(indices), axis, result, "wrap")
        return _Traced(self, result)

    def where(self, condition: Any, chosen: Any, other: Any) -> _Traced:
        result = np.ascontiguousarray(np.where(*map(_value, (condition, chosen, other))))
        mask, values = self._flat(condition, result.shape), self._flat(chosen, result.shape, result.dtype)
        self._copy(other, result)
        self._record(np.putmask, result.ravel(), mask, values)
        return _Traced(self, result)

    def concat(self, parts: Sequence[Any], axis: int) -> _Traced:
        result = np.ascontiguousarray(np.concatenate([_value(part) for part in parts], axis))
        ends = np.cumsum([part.shape[axis] for part in parts])
        for part, place in zip(parts, np.split(result, ends[:-1], axis), strict=True):
            self._copy(part, place)
        return _Traced(self, result)

    def stack(self, parts: Sequence[_Traced], axis: int) -> _Traced:
        return self.concat([_Traced(self, np.expand_dims(part.value, axis)) for part in parts], axis)

    def astype(self, values: _Traced, dtype: Any) -> _Traced:
        return _Traced(self, self._flat(values, dtype=dtype).reshape(values.shape))

    def reshape(self, values: _Traced, shape: tuple[int, ...]) -> _Traced:
        return _Traced(self, self._flat(values).reshape(shape))

    def permute_dims(self, values: _Traced, axes: tuple[int, ...]) -> _Traced:
        return _Traced(self, values.value.transpose(axes))

    def full_like(self, values: Any, fill: float) -> Array:
        return np.full_like(_value(values), fill)

    def zeros_like(self, values: Any) -> Array:
        return self.full_like(values, 0)

    def ones_like(self, values: Any) -> Array:
        return self.full_like(values, 1)

    def _record(self, call: Callable[..., Any], *arguments: Any) -> None:
        if call in (np.maximum, np.minimum):
            # These two take their output by keyword only.
            call, arguments = partial(call, out=arguments[-1]), arguments[:-1]
        self.calls.append(partial(call, *arguments))

    def _into(self, call: Callable[..., Any], *arguments: Any) -> _Traced:
        """Record a call that takes its output as one more argument."""
        result = np.ascontiguousarray(call(*arguments))
        self._record(call, *arguments, result)
        return _Traced(self, result)

    def _copy(self, source: Any, target: Array) -> None:
        self._record(operator.setitem, target, ..., _value(source))

    def _flat(self, operand: Any, shape: tuple[int, ...] | None = None, dtype: Any = None) -> Array:
        """The operand, broadcast to ``shape``, on one axis: a view where that serves, or else a copy."""
        value = np.asarray(_value(operand))
        shape, dtype = shape or value.shape, np.dtype(dtype or value.dtype)
        laid_out = np.array(np.broadcast_to(value, shape), dtype, order="C")
        if not isinstance(operand, _Traced):
            return laid_out.ravel()
        view = value.reshape(-1)
        if (value.size, value.dtype) == (laid_out.size, dtype) and np.may_share_memory(view, value):
            return view
        key = (_identity(operand), shape, dtype)
        if key not in self._known:
            self._known[key] = laid_out
            self._copy(operand, laid_out)
        return self._known[key].ravel()


def _value(operand: Any) -> Any:
    return operand.value if isinstance(operand, _Traced) else operand


def _identity(operand: Any) -> Hashable:
    """The same for two views of the same buffer, or two constants, that always hold the same numbers."""
    value = np.asarray(_value(operand))
    content = (value.ctypes.data, value.strides) if isinstance(operand, _Traced) else value.tobytes()
    return content, value.shape, value.dtype
