"""A small vector language. Python's operators on a `Value` write LLVM IR, and types are NumPy's.

The IR allows no liberty with floats: integers wrap, and each float operation rounds once.
It is written as text, which is several times faster than building it with ``llvmlite.ir``.
A `Value` also stands in for an array, so `trace` turns an elementwise function of the NumPy kernels into code.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Symbolic
from micro_rt.jit.processor import Processor

LANES = 16
"""The vectors that a routine works on at once: a group."""

Term: TypeAlias = "Value | int | float"


def _llvm_type(dtype: np.dtype[Any], lanes: int) -> str:
    element = {"b1": "i1", "f4": "float", "f8": "double"}.get(dtype.str[1:], f"i{8 * dtype.itemsize}")
    return element if lanes == 1 else f"<{lanes} x {element}>"


def trace(function: Callable[..., Any], *arguments: object) -> Any:
    """Write the code of a function that was made for arrays. What a `Value` cannot do as NumPy does, it refuses."""
    return function(*arguments)


def _operator(signed: str, unsigned: str = "", floating: str = "", *, swaps: bool = False) -> Callable[..., Value]:
    def apply(left: Value, right: Term) -> Value:
        a, b = left.code.broadcast(right, left) if swaps else left.code.broadcast(left, right)
        instruction = {"i": signed, "u": unsigned or signed, "f": floating, "b": signed * (signed in _LOGICAL)}
        if not instruction[a.dtype.kind]:
            raise TypeError(f"{a.dtype} has no {signed or floating}")
        return a.code.value(f"{instruction[a.dtype.kind]} {a}, {b.name}", bool if "cmp" in signed else a.dtype, a.lanes)

    return apply


def _extreme(name: str) -> Callable[[Value, Term], Value]:
    def apply(left: Value, right: Term) -> Value:
        a, b = left.code.broadcast(left, right)
        if a.dtype.kind not in "iu":
            raise TypeError(f"{a.dtype} has no {name}")
        return a.code.intrinsic(("s" if a.dtype.kind == "i" else "u") + name, a, b)

    return apply


@dataclass(eq=False)
class Value(Symbolic):
    """A scalar, which has one lane, or a vector. Scalars and numbers broadcast, and types combine as in NumPy."""

    code: Code
    name: str
    dtype: np.dtype[Any]
    lanes: int

    __add__ = __radd__ = _operator("add", floating="fadd")
    __sub__, __rsub__ = _operator("sub", floating="fsub"), _operator("sub", floating="fsub", swaps=True)
    __mul__ = __rmul__ = _operator("mul", floating="fmul")
    __truediv__ = _operator("", floating="fdiv")
    __and__ = __rand__ = _operator("and")
    __or__ = _operator("or")
    __xor__ = _operator("xor")
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", swaps=True)
    __rshift__ = _operator("ashr", "lshr")
    __lt__ = _operator("icmp slt", "icmp ult", "fcmp olt")
    __gt__ = _operator("icmp sgt", "icmp ugt", "fcmp ogt")
    __eq__ = _operator("icmp eq", floating="fcmp oeq")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]
    minimum, maximum = _extreme("min"), _extreme("max")

    def __array_ufunc__(self, function: np.ufunc, method: str, *terms: Term, **options: object) -> Any:
        if function not in _UFUNCS or method != "__call__" or options:
            return NotImplemented
        return _UFUNCS[function](*self.code.broadcast(*terms))

    def __array_function__(self, function: object, types: object, terms: tuple[Term, ...], options: object) -> Any:
        if function is not np.clip or options:
            return NotImplemented
        x, low, high = self.code.broadcast(*terms)
        return x.maximum(low).minimum(high)

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        raise TypeError("a Value has no contents until its code runs")

    __bool__ = __array__

    def __abs__(self) -> Value:
        if self.dtype.kind != "f":
            raise TypeError(f"{self.dtype} has no abs")
        return self.code.intrinsic("fabs", self)

    def __str__(self) -> str:
        return f"{_llvm_type(self.dtype, self.lanes)} {self.name}"

    def to(self, dtype: DTypeLike) -> Value:
        """C's cast. A float that becomes an integer must fit."""
        old, new = self.dtype, np.dtype(dtype)
        grows = new.itemsize > old.itemsize or old.kind == "b"
        if old.kind == new.kind == "f":
            cast = "fpext" if grows else "fptrunc"
        elif "f" in (old.kind, new.kind):
            cast = ("sitofp" if old.kind == "i" else "uitofp") if new.kind == "f" else "fptosi"
        else:
            cast = ("sext" if old.kind == "i" else "zext") if grows else "trunc"
        if _llvm_type(old, 1) == _llvm_type(new, 1):
            return Value(self.code, self.name, new, self.lanes)
        return self.code.value(f"{cast} {self} to {_llvm_type(new, self.lanes)}", new, self.lanes)

    astype = to

    def view(self, dtype: DTypeLike) -> Value:
        """The same bits as lanes of another type, little-endian."""
        lanes = self.lanes * self.dtype.itemsize // np.dtype(dtype).itemsize
        return self.code.value(f"bitcast {self} to {_llvm_type(np.dtype(dtype), lanes)}", dtype, lanes)

    def shuffle(self, lanes: Iterable[int], following: Value | None = None) -> Value:
        """These lanes, of which those past the last one come from ``following``."""
        mask, second = [f"i32 {lane}" for lane in lanes], self if following is None else following
        instruction = f"shufflevector {self}, {second}, <{len(mask)} x i32> <{', '.join(mask)}>"
        return self.code.value(instruction, self.dtype, len(mask))

    def splat(self, lanes: int = LANES) -> Value:
        """A scalar in every lane."""
        if self.lanes == lanes:
            return self
        first = f"insertelement {_llvm_type(self.dtype, lanes)} poison, {self}, i32 0"
        return self.code.value(first, self.dtype, lanes).shuffle([0] * lanes)

    def sum(self) -> Value:
        """Of the lanes of an integer vector, wrapping."""
        return self.code.function(f"vector.reduce.add.v{self.lanes}{_llvm_type(self.dtype, 1)}", [self], self.dtype, 1)

    def where(self, chosen: Term, otherwise: Term) -> Value:
        """Choose by this condition."""
        a, b = self.code.broadcast(chosen, otherwise, lanes=self.lanes)
        return self.code.value(f"select {self}, {a}, {b}", a.dtype, a.lanes)

    def clamp(self, low: Term, high: Term) -> Value:
        """As `micro_kernels.primitives.clamp.Clamp`: NaN and -0 pass through."""
        if self.dtype.kind == "i":
            return self.maximum(low).minimum(high)
        raised = (self < low).where(low, self)
        return (raised > high).where(high, raised)


_LOGICAL = ("and", "or", "xor")
_UFUNCS: dict[np.ufunc, Callable[[Value, Value], Value]] = {
    np.add: Value.__add__,
    np.subtract: Value.__sub__,
    np.multiply: Value.__mul__,
    np.minimum: Value.minimum,
    np.maximum: Value.maximum,
}


@dataclass(eq=False)
class Pointer:
    """An unchecked pointer to items of ``lanes`` times ``dtype``, or to records whose fields have so many lanes."""

    code: Code
    name: str
    dtype: np.dtype[Any]
    lanes: int = 1

    def __add__(self, items: Value | int) -> Pointer:
        index = items.to(np.int64) if isinstance(items, Value) else f"i64 {items}"
        address = f"getelementptr [{self.dtype.itemsize * self.lanes} x i8], ptr {self.name}, {index}"
        return replace(self, name=self.code.assign(address))

    def __getitem__(self, key: Value | int | str) -> Value:
        """Load an item, or a field of the first record."""
        if isinstance(key, str):
            assert self.dtype.fields is not None
            return (self.view(np.uint8, self.lanes) + self.dtype.fields[key][1]).view(self.dtype[key], self.lanes)[0]
        load = f"load {_llvm_type(self.dtype, self.lanes)}, ptr {(self + key).name}, align 1"
        return self.code.value(load, self.dtype, self.lanes)

    def __setitem__(self, index: Value | int, value: Value) -> None:
        assert (value.dtype, value.lanes) == (self.dtype, self.lanes)
        self.code.do(f"store {value}, ptr {(self + index).name}, align 1")

    def take(self, indices: Value) -> Value:
        """Load an item for each lane, one by one: gathering instructions are slow on many processors."""
        items = self.code.constant(0, self.dtype, indices.lanes)
        for lane in range(indices.lanes):
            item = self[self.code.value(f"extractelement {indices}, i32 {lane}", indices.dtype, 1)]
            items = self.code.value(f"insertelement {items}, {item}, i32 {lane}", self.dtype, indices.lanes)
        return items

    def view(self, dtype: DTypeLike, lanes: int = 1) -> Pointer:
        return Pointer(self.code, self.name, np.dtype(dtype), lanes)


class Variable:
    """A value that changes in a loop. The compiler keeps it in registers."""

    def __init__(self, start: Value) -> None:
        self._slot = start.code.slot(start.dtype, start.lanes)
        self.value = start

    @property
    def value(self) -> Value:
        return self._slot[0]

    @value.setter
    def value(self, value: Value) -> None:
        self._slot[0] = value


class Code:
    """The IR of one function: ``void f(int64 *arguments, char *arena, char **ports, int64 group)``.

    A routine asks for its arguments by name. ``parameters`` lists the names in the order in which they must be passed.
    """

    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.parameters: list[str] = []
        self.declarations: set[str] = set()
        self.arguments = Pointer(self, "%arguments", np.dtype(np.int64))
        self.arena = Pointer(self, "%arena", np.dtype(np.uint8))
        self.group = Value(self, "%group", np.dtype(np.int64), 1)
        self._slots: list[str] = []
        self._lines: list[str] = []

    def definition(self, name: str) -> str:
        head = f"define void @{name}(ptr noalias %arguments, ptr %arena, ptr %ports, i64 %group) nounwind {{"
        return "\n".join([head, *self._slots, *self._lines, "ret void", "}"])

    def number(self, name: str) -> Value:
        """An int64 argument."""
        if name not in self.parameters:
            self.parameters.append(name)
        return self.arguments[self.parameters.index(name)]

    def table(self, name: str, dtype: DTypeLike) -> Pointer:
        """An argument that is a NumPy array."""
        return self.pointer(self.number(name)).view(dtype)

    def buffer(self, name: str, word: DTypeLike) -> Pointer:
        """An argument that is a tensor in the arena."""
        return self.arena.view(word, LANES) + self.number(name)

    def port(self, name: str) -> Pointer:
        """An argument that names one of the arrays which a segment reads or writes."""
        return self.pointer(Pointer(self, "%ports", np.dtype(np.int64))[self.number(name)])

    def pointer(self, address: Value) -> Pointer:
        return Pointer(self, self.assign(f"inttoptr {address} to ptr"), np.dtype(np.uint8))

    def call(self, routine: Pointer, arguments: Pointer, group: Value) -> None:
        self.do(f"call void {routine.name}(ptr {arguments.name}, ptr %arena, ptr %ports, {group})")

    def constant(self, number: float, dtype: DTypeLike, lanes: int = LANES) -> Value:
        dtype, exact = np.dtype(dtype), np.array(number, dtype)
        text = "0x" + struct.pack(">d", float(exact)).hex() if dtype.kind == "f" else str(int(exact))
        return Value(self, text if lanes == 1 else f"splat ({_llvm_type(dtype, 1)} {text})", dtype, lanes)

    def broadcast(self, *terms: Term, lanes: int = 1) -> list[Value]:
        """The terms with one type and equally many lanes."""
        dtype = np.result_type(*(term.dtype if isinstance(term, Value) else term for term in terms))
        lanes = max(lanes, *(term.lanes for term in terms if isinstance(term, Value)))
        return [
            term.to(dtype).splat(lanes) if isinstance(term, Value) else self.constant(term, dtype, lanes)
            for term in terms
        ]

    def intrinsic(self, name: str, *terms: Term) -> Value:
        """One of LLVM's functions whose arguments and result all have one type."""
        values = self.broadcast(*terms)
        dtype, lanes = values[0].dtype, values[0].lanes
        prefix = f"v{lanes}" if lanes > 1 else ""
        return self.function(f"{name}.{prefix}{dtype.kind}{8 * dtype.itemsize}", values, dtype, lanes)

    def function(self, name: str, values: Sequence[Value], dtype: DTypeLike, lanes: int) -> Value:
        """Any of LLVM's functions, by its full name and the type of its result."""
        function = f"{_llvm_type(np.dtype(dtype), lanes)} @llvm.{name}"
        self.declarations.add(f"declare {function}({', '.join(_llvm_type(x.dtype, x.lanes) for x in values)})")
        return self.value(f"call {function}({', '.join(map(str, values))})", dtype, lanes)

    def loop(self, count: Value) -> Iterator[Value]:
        """``for i in code.loop(count)`` writes its body once, to run ``count`` times. That must be 1 or more."""
        counter, label = Variable(self.constant(0, np.int64, 1)), f"loop{len(self._lines)}"
        count = count.to(np.int64)
        self.do(f"br label %{label}\n{label}:")
        index = counter.value
        yield index
        counter.value = following = self.value(f"add nuw nsw {index}, 1", np.int64, 1)
        done = self.value(f"icmp eq {following}, {count.name}", bool, 1)
        self.do(f"br {done}, label %{label}.end, label %{label}\n{label}.end:")

    def slot(self, dtype: np.dtype[Any], lanes: int) -> Pointer:
        name = f"%slot{len(self._slots)}"
        self._slots.append(f"{name} = alloca {_llvm_type(dtype, lanes)}")
        return Pointer(self, name, dtype, lanes)

    def value(self, instruction: str, dtype: DTypeLike, lanes: int) -> Value:
        return Value(self, self.assign(instruction), np.dtype(dtype), lanes)

    def assign(self, instruction: str) -> str:
        name = f"%v{len(self._lines)}"
        self.do(f"{name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)
