"""Random numbers, with the methods of NumPy's `Generator` but another stream."""

from __future__ import annotations

import math
from typing import Any

import jax
import numpy as np

from arrayns_devices import DeviceLike

from ._array import Array
from ._array.apply import apply, cast, require
from ._array.arguments import as_axis, as_shape
from ._array.convert import as_array, as_arrays
from ._array.dtypes import FLOAT64, INT64, UINT64, as_dtype, dtype_or, kind
from ._array.errors import public
from ._engine.state import lock
from ._engine.tape import my_tapes
from ._engine.types import DType, Shape
from ._kernels import sampling
from ._standard import elementwise as ew
from ._standard.creation import arange, asarray
from ._standard.indexing import take
from ._standard.linalg import eigh
from ._standard.manipulation import broadcast_shapes
from ._standard.searching import count_nonzero, searchsorted
from ._standard.sorting import argsort
from ._standard.statistics import cumulative_sum

__all__ = ["Generator", "default_rng"]
Size = int | Shape | None


@jax.tree_util.register_pytree_node_class
class Generator:
    """A stream of random arrays on one device. Make one with `default_rng`.

    Its state is an array that each draw writes, so under `xp.jit` each call draws new numbers.
    """

    def __init__(self, state: Array) -> None:
        self._state = state

    def tree_flatten(self) -> tuple[tuple[Array], None]:
        return (self._state,), None

    @classmethod
    def tree_unflatten(cls, _: None, children: tuple[Array]) -> Generator:
        return cls(*children)

    def _parameters(self, size: Size, *given: Any) -> tuple[Shape, list[Array]]:
        arrays = as_arrays(self._state, *given)[1:]
        shapes = [x.shape for x in arrays]
        shape = broadcast_shapes(*shapes) if size is None else as_shape(size)
        if broadcast_shapes(shape, *shapes) != shape:
            raise ValueError(f"parameters of shapes {shapes} do not broadcast to size {shape}")
        return shape, arrays

    def _draw(self, name: str, shape: Shape, dtype: DType, *parameters: Array) -> Array:
        with lock:
            state = self._state.copy()
            self._state[2] += 1
        return apply(sampling.draw, state, *parameters, name=name, shape=shape, dtype=dtype)

    def _floats(self, name: str, size: Size, dtype: Any = None, *parameters: Array) -> Array:
        dtype = dtype_or(dtype, FLOAT64, self._state.device)
        if kind(dtype) != "f":
            raise TypeError(f"dtype must be real floating, not {dtype}")
        shape = () if size is None else as_shape(size)
        return self._draw(name, shape, dtype, *(cast(x, dtype) for x in parameters))

    @public
    def random(self, size: Size = None, dtype: Any = None) -> Array:
        """Draw uniformly from [0, 1)."""
        return self._floats("uniform", size, dtype)

    @public
    def standard_normal(self, size: Size = None, dtype: Any = None) -> Array:
        """Draw from the normal distribution with mean 0 and standard deviation 1."""
        return self._floats("normal", size, dtype)

    @public
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Array:
        """Draw uniformly from [low, high)."""
        shape, (low, high) = self._parameters(size, low, high)
        return low + (high - low) * self.random(shape)

    @public
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """Draw from the normal distribution with mean `loc` and standard deviation `scale`."""
        shape, (loc, scale) = self._parameters(size, loc, scale)
        require(scale < 0, ValueError("scale must not be negative"))
        return loc + scale * self.standard_normal(shape)

    @public
    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None) -> Array:
        """Draw numbers whose logarithms are `normal(mean, sigma)`."""
        return ew.exp(self.normal(mean, sigma, size))

    @public
    def multivariate_normal(self, mean: Any, cov: Any, size: Size = None) -> Array:
        """Draw vectors with the given mean and positive semidefinite covariance matrix."""
        _, mean, cov = as_arrays(self._state, mean, cov)
        if mean.ndim != 1 or cov.shape != mean.shape * 2:
            raise ValueError(f"mean of shape {mean.shape} does not go with cov of {cov.shape}")
        values, vectors = eigh(cov)
        require(values < -1e-6 * ew.abs(values[-1:]), ValueError("cov has a negative eigenvalue"))
        noise = self.standard_normal((*as_shape(() if size is None else size), mean.size))
        return mean + (noise * ew.sqrt(ew.maximum(values, 0))) @ vectors.T

    @public
    def exponential(self, scale: Any = 1.0, size: Size = None) -> Array:
        """Draw from the exponential distribution with mean `scale`."""
        shape, (scale,) = self._parameters(size, scale)
        require(scale < 0, ValueError("scale must not be negative"))
        return scale * self._floats("exponential", shape)

    @public
    def gamma(self, shape: Any, scale: Any = 1.0, size: Size = None) -> Array:
        """Draw from the gamma distribution, whose mean is `shape * scale`."""
        size, (shape, scale) = self._parameters(size, shape, scale)
        require((shape < 0) | (scale < 0), ValueError("shape and scale must not be negative"))
        return scale * self._floats("gamma", size, None, shape)

    @public
    def beta(self, a: Any, b: Any, size: Size = None) -> Array:
        """Draw from the beta distribution, whose mean is `a / (a + b)`."""
        shape, (a, b) = self._parameters(size, a, b)
        require((a <= 0) | (b <= 0), ValueError("a and b must be positive"))
        return self._floats("beta", shape, None, a, b)

    @public
    def poisson(self, lam: Any = 1.0, size: Size = None) -> Array:
        """Draw counts with mean `lam`."""
        shape, (lam,) = self._parameters(size, lam)
        # JAX samples in float32, whose rounding would skew the counts beyond this.
        require(~((lam >= 0) & (lam <= 1e5)), ValueError("lam must be between 0 and 100,000"))
        return self._draw("poisson", shape, INT64, lam * 1.0)

    @public
    def binomial(self, n: Any, p: Any, size: Size = None) -> Array:
        """Draw the number of successes in `n` trials of probability `p`."""
        shape, (n, p) = self._parameters(size, n, p)
        require(~((n >= 0) & (p >= 0) & (p <= 1)), ValueError("needs n >= 0 and 0 <= p <= 1"))
        return self._draw("binomial", shape, INT64, n * 1.0, p * 1.0)

    @public
    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: Any = INT64,
        endpoint: bool = False,
    ) -> Array:
        """Draw uniformly from `low` to `high`, or 0 to `low`; with the end if `endpoint`."""
        dtype = as_dtype(dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"dtype must be an integer or boolean type, not {dtype}")
        low, high = (0, low) if high is None else (low, high)
        last = (
            high - (not endpoint)
            if type(high) is int
            else as_array(high, self._state.device) - (not endpoint)
        )
        shape, (low, last) = self._parameters(size, low, last)
        limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        wrong = (low > last) | (low < limits[0]) | (last > limits[1])
        require(wrong, ValueError(f"the range is empty, or does not fit {dtype}"))
        return self._draw("integers", shape, dtype, cast(low, dtype), cast(last, dtype))

    def _population(self, x: Any) -> Array:
        x = as_array(x, self._state.device)
        return x if x.ndim else arange(as_shape(x)[0], device=x.device)

    @public
    def permutation(self, x: Any, axis: int = 0) -> Array:
        """Return the slices of `x` along `axis` in random order, or so the integers below `x`."""
        x = self._population(x)
        keys = self._draw("bits", (x.shape[as_axis(axis, x.ndim)],), UINT64)
        return take(x, argsort(keys), axis=axis)

    @public
    def shuffle(self, x: Array, axis: int = 0) -> None:
        """Put the slices of `x` along `axis` in random order, in place."""
        if type(x) is not Array or not x.ndim:
            raise TypeError("can shuffle only an Array of at least one dimension")
        x[...] = self.permutation(x, axis)

    @public
    def choice(
        self, a: Any, size: Size = None, replace: bool = True, p: Any = None, axis: int = 0
    ) -> Array:
        """Draw slices of `a`, or integers below `a`, with the probabilities `p` or else alike."""
        a = self._population(a)
        length, shape = a.shape[as_axis(axis, a.ndim)], as_shape(() if size is None else size)
        count = math.prod(shape)
        if count > length and not (replace and length):
            raise ValueError(f"cannot draw {count} of {length} items")
        if p is None:
            index = (
                self.integers(max(length, 1), size=count)
                if replace
                else self.permutation(length)[:count]
            )
        else:
            p = as_array(p, a.device) * 1.0
            if p.shape != (length,):
                raise ValueError(f"p must have shape {(length,)}, not {p.shape}")
            ends = cumulative_sum(p)
            wrong = ~((p >= 0) & (ew.abs(ends[-1] - 1) < math.sqrt(np.finfo(p.dtype).eps)))
            require(wrong, ValueError("p must be non-negative and sum to 1"))
            if replace:
                index = searchsorted(ends / ends[-1], self.random(count), side="right")
            else:  # the first arrivals of a race with these rates
                require(
                    count_nonzero(p) < count, ValueError(f"p has under {count} nonzero entries")
                )
                index = argsort(self.exponential(size=length) / p)[:count]
        return take(a, index.reshape(shape), axis=axis)


@public
def default_rng(seed: Any = None, *, device: DeviceLike | None = None) -> Generator:
    """Return a generator for a seed, which is a non-negative integer or a sequence of them.

    Without one, the operating system gives the seed. A `Generator` is returned as it is.
    """
    if isinstance(seed, Generator):
        return seed
    if seed is None:
        for tape in my_tapes():
            tape.on_import("draws a seed from the operating system")
    words = np.random.SeedSequence(seed.tolist() if type(seed) is Array else seed).generate_state(2)
    return Generator(asarray([*words.tolist(), 0], dtype=UINT64, device=device))
