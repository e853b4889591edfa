"""The Fourier transform extension.

`n` and `s` crop the input or pad it with zeros. `norm` says which direction divides by the length:
"backward", "forward", or "ortho" for the square root in both.
"""

from collections.abc import Sequence
from typing import Any, Literal

from arrayns_devices import DeviceLike

from .._array import Array
from .._array.apply import apply, cast
from .._array.arguments import as_axes, as_choice, as_int, as_ints
from .._array.convert import as_array
from .._array.dtypes import FLOAT32, FLOAT64, dtype_or, inexact, kind, promote
from .._array.errors import public
from .._kernels import linalg as kernels
from .creation import arange
from .elementwise import conj
from .manipulation import roll
from .searching import where

Norm = Literal["backward", "ortho", "forward"]
Ints = Sequence[int] | None
_OPPOSITE: dict[Any, Norm] = {"backward": "forward", "forward": "backward", None: "forward"}


def _transform(name: str, x: Array, s: Ints, axes: Ints, norm: Norm) -> Array:
    x = as_array(x)
    norm = as_choice(norm, "norm", "backward", "ortho", "forward", None) or "backward"
    if name == "rfftn" and x.dtype.kind == "c":
        raise TypeError(f"the input must be real, not {x.dtype}")
    dtype = promote(inexact(x.dtype, x.device), FLOAT32)
    x = cast(x, dtype if name == "rfftn" else promote(dtype, complex))
    given = None if s is None else as_ints(s, "a length")
    along = as_axes(range(-len(given), 0) if axes is None and given is not None else axes, x.ndim)
    if given is not None and len(given) != len(along):
        raise ValueError(f"s has {len(given)} lengths for {len(along)} axes")
    lengths = [x.shape[a] if not given or given[i] == -1 else given[i] for i, a in enumerate(along)]
    if not along and name in ("rfftn", "irfftn"):
        raise ValueError("a real transform needs at least one axis")
    if name == "irfftn" and given is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if min(lengths, default=1) < 1:
        raise ValueError(f"a transform needs at least one point, but the lengths are {lengths}")

    # XLA transforms three axes at a time. The real axis goes first forwards, and last backwards.
    plain = "ifftn" if name.startswith("i") else "fftn"
    groups = [slice(max(end - 3, 0), end) for end in range(len(along), 0, -3)]
    steps = [(plain if i else name, group) for i, group in enumerate(groups)]
    x = x.copy()
    for kernel, group in reversed(steps) if name == "irfftn" else steps:
        x = apply(
            kernels.fft, x, name=kernel, lengths=tuple(lengths[group]), axes=along[group], norm=norm
        )
    return x


def _along(name: str, x: Array, n: int | None, axis: int, norm: Norm) -> Array:
    if n is not None and as_int(n, "n") < 1:
        raise ValueError(f"a transform needs at least one point, but n is {n}")
    return _transform(name, x, None if n is None else (n,), (axis,), norm)


@public
def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the discrete Fourier transform along one axis."""
    return _along("fftn", x, n, axis, norm)


@public
def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `fft`."""
    return _along("ifftn", x, n, axis, norm)


@public
def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return `fft` of real input, for the `n // 2 + 1` frequencies that are not negative."""
    return _along("rfftn", x, n, axis, norm)


@public
def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the real inverse of `rfft`, with `n` points; by default `2 * (m - 1)`."""
    return _along("irfftn", x, n, axis, norm)


@public
def fftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """Return `fft` along several axes, by default all."""
    return _transform("fftn", x, s, axes, norm)


@public
def ifftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """Return the inverse of `fftn`."""
    return _transform("ifftn", x, s, axes, norm)


@public
def rfftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """Return `rfft` along the last of `axes`, and `fft` along the others."""
    return _transform("rfftn", x, s, axes, norm)


@public
def irfftn(x: Array, /, *, s: Ints = None, axes: Ints = None, norm: Norm = "backward") -> Array:
    """Return the real inverse of `rfftn`."""
    return _transform("irfftn", x, s, axes, norm)


@public
def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the real spectrum of a Hermitian signal, of which `x` is the first half."""
    return _along("irfftn", conj(x), n, axis, _OPPOSITE.get(norm, norm))


@public
def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `hfft`."""
    return conj(_along("rfftn", x, n, axis, _OPPOSITE.get(norm, norm)))


def _frequencies(cycles: Array, n: int, d: float, dtype: Any) -> Array:
    dtype = dtype_or(dtype, FLOAT64, cycles.device)
    if n < 1 or kind(dtype) != "f":
        raise ValueError(f"n must be positive and dtype real floating, not {n} and {dtype}")
    return cast(cycles * (1.0 / (n * d)), dtype)


@public
def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: Any = None, device: DeviceLike | None = None
) -> Array:
    """Return the frequency of each output of `fft`, for `n` samples that are `d` apart."""
    index = arange(as_int(n, "n"), device=device)
    return _frequencies(where(index < (n + 1) // 2, index, index - n), n, d, dtype)


@public
def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: Any = None, device: DeviceLike | None = None
) -> Array:
    """Return the frequency of each output of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(arange(as_int(n, "n") // 2 + 1, device=device), n, d, dtype)


def _shift(x: Array, axes: int | Ints, direction: int) -> Array:
    x = as_array(x)
    along = as_axes(axes, x.ndim)
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in along), axis=along)


@public
def fftshift(x: Array, /, *, axes: int | Ints = None) -> Array:
    """Move the zero frequency to the middle of the given axes, or of all."""
    return _shift(x, axes, 1)


@public
def ifftshift(x: Array, /, *, axes: int | Ints = None) -> Array:
    """Undo `fftshift`."""
    return _shift(x, axes, -1)
