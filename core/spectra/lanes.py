"""Arithmetic on several spectra at once, one in each lane of the processor's vector registers.

A recurrence along a spectrum cannot be vectorized, but the same step of many spectra can. Python
that is written with these classes runs once, and records instructions for LLVM. That compiles in
hundredths of a second, where Numba takes seconds, so even one spectrum goes this way and nothing is
cached on disk. Lanes never mix and nothing is reordered, so a result is independent of its batch.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import binding, ir  # type: ignore[import-untyped]

from core.arrays import FloatArray

LANES = 16
_DOUBLE, _INTEGER = ir.DoubleType(), ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_CACHE_LINE_BYTES = 64


def zero_arrays(arrays: int, points: int) -> FloatArray:
    """They start on a cache line, since a vector that lies across two is slower to load."""
    size_bytes = arrays * points * LANES * 8
    room = np.zeros(size_bytes + _CACHE_LINE_BYTES, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE_BYTES
    return room[start : start + size_bytes].view(np.float64).reshape(arrays, points, LANES)


@dataclass(frozen=True)
class Lanes:
    """A number for each spectrum."""

    code: ir.IRBuilder
    value: ir.Value

    def _operand(self, other: "Lanes | float") -> ir.Value:
        return other.value if isinstance(other, Lanes) else _VECTOR([other] * LANES)

    def __add__(self, other: "Lanes | float") -> "Lanes":
        return Lanes(self.code, self.code.fadd(self.value, self._operand(other)))

    def __sub__(self, other: "Lanes | float") -> "Lanes":
        return Lanes(self.code, self.code.fsub(self.value, self._operand(other)))

    def __mul__(self, other: "Lanes | float") -> "Lanes":
        return Lanes(self.code, self.code.fmul(self.value, self._operand(other)))

    def __truediv__(self, other: "Lanes | float") -> "Lanes":
        return Lanes(self.code, self.code.fdiv(self.value, self._operand(other)))

    def __rtruediv__(self, other: float) -> "Lanes":
        return Lanes(self.code, self.code.fdiv(self._operand(other), self.value))

    def if_below(
        self, limit: "Lanes | float", then: "Lanes | float", otherwise: "Lanes | float"
    ) -> "Lanes":
        below = self.code.fcmp_ordered("<", self.value, self._operand(limit))
        chosen = self.code.select(below, self._operand(then), self._operand(otherwise))
        return Lanes(self.code, chosen)

    def at_least(self, limit: float) -> "Lanes":
        return self.if_below(limit, limit, self)

    def at_most(self, limit: float) -> "Lanes":
        return self.if_below(limit, self, limit)

    def sqrt(self) -> "Lanes":
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = self.code.module.declare_intrinsic(f"llvm.sqrt.v{LANES}f64", fnty=kind)
        return Lanes(self.code, self.code.call(function, [self.value]))


@dataclass(frozen=True)
class Index:
    code: ir.IRBuilder
    value: ir.Value

    def __add__(self, offset: int) -> "Index":
        return Index(self.code, self.code.add(self.value, _INTEGER(offset)))

    def __sub__(self, offset: int) -> "Index":
        return self + -offset


@dataclass(frozen=True)
class Array:
    """A C-ordered array of doubles, shape (points, LANES). Its bounds are not checked."""

    code: ir.IRBuilder
    start: ir.Value

    def _address(self, index: Index | int) -> ir.Value:
        offset = index.value if isinstance(index, Index) else _INTEGER(index)
        return self.code.gep(self.start, [offset])

    def __getitem__(self, index: Index | int) -> Lanes:
        return Lanes(self.code, self.code.load(self._address(index), align=8))

    def __setitem__(self, index: Index | int, lanes: Lanes) -> None:
        self.code.store(lanes.value, self._address(index), align=8)


class Variable:
    """Carries a value from one turn of a loop to the next."""

    def __init__(self, code: ir.IRBuilder, first: float) -> None:
        self._code = code
        with code.goto_entry_block():
            self._address = code.alloca(_VECTOR)
        code.store(_VECTOR([first] * LANES), self._address)

    @property
    def value(self) -> Lanes:
        return Lanes(self._code, self._code.load(self._address))

    @value.setter
    def value(self, lanes: Lanes) -> None:
        self._code.store(lanes.value, self._address)


class Kernel:
    """A function of arrays: record its steps, then compile it."""

    def __init__(self, arrays: int) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_VECTOR.as_pointer()] * arrays)
        function = ir.Function(ir.Module(), kind, "kernel")
        entry, body = function.append_basic_block(), function.append_basic_block()
        ir.IRBuilder(entry).branch(body)
        self._code = ir.IRBuilder(body)
        self.arrays = [Array(self._code, argument) for argument in function.args]

    def variable(self, first: float) -> Variable:
        return Variable(self._code, first)

    @contextmanager
    def loop(self, turns: range) -> Iterator[Index]:
        """Takes a range that is not empty."""
        code, before = self._code, self._code.block
        body, after = code.append_basic_block(), code.append_basic_block()
        code.branch(body)
        code.position_at_end(body)
        index = code.phi(_INTEGER)
        index.add_incoming(_INTEGER(turns.start), before)
        yield Index(code, index)
        index.add_incoming(code.add(index, _INTEGER(turns.step)), code.block)
        code.cbranch(code.icmp_signed("==", index, _INTEGER(turns[-1])), after, body)
        code.position_at_end(after)

    def return_if_all_zero(self, lanes: Lanes) -> None:
        code, bits = self._code, ir.IntType(LANES)
        others = code.bitcast(code.fcmp_ordered("!=", lanes.value, _VECTOR([0] * LANES)), bits)
        with code.if_then(code.icmp_unsigned("==", others, bits(0))):
            code.ret_void()

    def compile(self) -> Callable[..., None]:
        """One thread at a time may compile. Any may call the result, which releases the GIL."""
        self._code.ret_void()
        module = binding.parse_assembly(str(self._code.module))
        engine = binding.create_mcjit_compiler(module, _this_processor())
        engine.finalize_object()
        kind = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(self.arrays))
        function: Any = kind(engine.get_function_address("kernel"))
        function.engine = engine  # The machine code lives as long as its engine.

        def call(*arrays: FloatArray) -> None:
            function(*(array.ctypes.data for array in arrays))

        return call


def _this_processor() -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = ""
    with suppress(RuntimeError):  # LLVM cannot list them on every system.
        features = binding.get_host_cpu_features().flatten()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(binding.get_host_cpu_name(), features, opt=1, jit=True)
