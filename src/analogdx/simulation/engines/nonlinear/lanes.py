"""A numba type that holds one number for each of `WIDTH` boards, and compiles to the processor's vector instructions.

LLVM does not vectorise short loops over boards reliably, so the type says so outright. The elementary functions are
polynomials, because the C library's take one number at a time. Everything here can be called only from compiled code.
"""

import hashlib
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
"""The number of boards that are solved together."""

# Without numba's reference counts, passing arrays between functions costs nothing, but they cannot allocate any.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_jit: Any = njit  # its annotations lack these options
compiled: Any = _jit(no_cpython_wrapper=True, **_OPTIONS)
inlined: Any = _jit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
_SHARED_FILES = ("lanes.py", "tape.py", "interpreter.py", "workspace.py", "step_control.py", "sensitivities.py")
_DIGEST = hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED_FILES)).hexdigest()


def entry_point(function: Callable[..., None]) -> Any:
    """Compile a function that Python calls, and keep its machine code on disk.

    numba notices an edit only in the function's own file, so the cache's name includes a checksum of the others.
    """
    function.__qualname__ += f"_{_DIGEST[:8]}"
    return _jit(cache=True, nogil=True, **_OPTIONS)(function)


_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _row_pointer(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(WIDTH))]), _DOUBLES.as_pointer())


_intrinsic: Any = intrinsic  # its own annotations do not allow for the typing context


@_intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Return a row of a contiguous array whose last axis has `WIDTH` numbers. All other axes count as one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature.args[0], *arguments), align=8)

    return _LANES(array, types.int64), generate


@_intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write a row of such an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature.args[0], *arguments[:2]), align=8)

    return types.void(array, types.int64, _LANES), generate


@_intrinsic
def anywhere(_: Any, value: Any) -> Any:
    """Return whether the value is above zero in any lane."""

    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", arguments[0], _DOUBLES(None)), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_LANES), generate


def _elementwise(count: int, build: Callable[..., Any]) -> Any:
    """Return a function of `count` arguments from one that builds its LLVM code. A plain number goes to every lane."""

    def define(kinds: tuple[Any, ...]) -> Any:
        def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def spread(number: Any) -> Any:
                first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
                return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

            return build(builder, *(each if each.type == _DOUBLES else spread(each) for each in arguments))

        return _LANES(*(kind if kind == _LANES else types.float64 for kind in kinds)), generate

    by_count = {
        1: lambda _, a: define((a,)),
        2: lambda _, a, b: define((a, b)),
        3: lambda _, a, b, c: define((a, b, c)),
    }
    return intrinsic(by_count[count])


def _llvm_function(name: str, count: int) -> Any:
    def build(builder: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * count)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), arguments)

    return _elementwise(count, build)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    apply = _elementwise(2, lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


for _pair in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"), (operator.truediv, "fdiv")):
    _define_operator(*_pair)


def _build_power_of_two(builder: Any, exponent: Any) -> Any:
    # Adding 2⁵² leaves a small whole number in the lowest bits, from where it is shifted into the exponent's.
    bits = builder.bitcast(builder.fadd(exponent, _DOUBLES([2.0**_MANTISSA_BITS + _EXPONENT_BIAS] * WIDTH)), _INTEGERS)
    return builder.bitcast(builder.shl(bits, _INTEGERS([_MANTISSA_BITS] * WIDTH)), _DOUBLES)


def _build_exponent(builder: Any, number: Any) -> Any:
    bits = builder.lshr(builder.bitcast(number, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
    large = builder.or_(bits, builder.bitcast(_DOUBLES([2.0**_MANTISSA_BITS] * WIDTH), _INTEGERS))
    return builder.fsub(builder.bitcast(large, _DOUBLES), _DOUBLES([2.0**_MANTISSA_BITS + _EXPONENT_BIAS] * WIDTH))


spread = _elementwise(1, lambda _, a: a)
"""spread(number) has the number in every lane."""
select = _elementwise(3, lambda builder, a, b, c: builder.select(builder.fcmp_ordered(">", a, _DOUBLES(None)), b, c))
"""select(a, b, c) is b where a > 0, and otherwise c."""
maximum = _elementwise(2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
minimum = _elementwise(2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
above = _elementwise(2, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _DOUBLES))
"""above(a, b) is 1 where a > b, and otherwise 0. Such masks are combined by arithmetic."""
multiply_add = _llvm_function("fmuladd", 3)
sqrt, absolute, _rounded = (_llvm_function(name, 1) for name in ("sqrt", "fabs", "rint"))
_power_of_two, _exponent = _elementwise(1, _build_power_of_two), _elementwise(1, _build_exponent)

_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_LOG_TERMS = tuple(2 / power for power in range(17, 0, -2))
_SIN_TERMS = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(17, 0, -2))


@inlined
def _polynomial(terms: Any, x: Any) -> Any:
    total = spread(0.0)
    for term in terms:
        total = multiply_add(total, x, term)
    return total


@inlined
def exp(x: Any) -> Any:
    """Return eˣ, with x limited to ±300 so that neither it nor its square overflows."""
    x = minimum(maximum(x, -300.0), 300.0)
    twos = _rounded(x * (1 / math.log(2)))
    return _polynomial(_EXP_TERMS, multiply_add(twos, -math.log(2), x)) * _power_of_two(twos)


@inlined
def log(x: Any) -> Any:
    """Return the natural logarithm of x, or of 10⁻³⁰⁰ if x is less."""
    x = maximum(x, 1e-300)
    twos = _exponent(x * math.sqrt(2))
    mantissa = x * _power_of_two(0.0 - twos)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return multiply_add(twos, math.log(2), ratio * _polynomial(_LOG_TERMS, ratio * ratio))


@inlined
def sin(x: Any) -> Any:
    """Return the sine of x radians."""
    x = multiply_add(_rounded(x * (0.5 / math.pi)), -2 * math.pi, x)
    x = maximum(minimum(x, math.pi - x), -math.pi - x)
    return x * _polynomial(_SIN_TERMS, x * x)
