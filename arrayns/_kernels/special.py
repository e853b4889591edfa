"""The functions of `jax.scipy.special` that are about as accurate as SciPy's."""

import functools

import jax.numpy as jnp
import jax.scipy as jsp  # loads `special`, which is slow to import, when it is first used
from jax import Array

from .._engine.ops import Kernel, Kind
from .elementwise import Elementwise, in_single


def _as_in_jax(name: str, *xs: Array) -> Array:
    return getattr(jsp.special, name)(*xs)


def _log_ndtr(x: Array) -> Array:
    # Before 0.12, JAX's upper tail has only two correct digits.
    return jnp.where(
        x > 0, jnp.log1p(-jsp.special.ndtr(-x)), jsp.special.log_ndtr(x, series_order=10)
    )


def _gammaln(x: Array) -> Array:
    return jnp.where(x == -jnp.inf, x, jsp.special.gammaln(x))


def _rel_entr(x: Array, y: Array) -> Array:
    return jnp.where(jnp.isnan(x) | jnp.isnan(y), jnp.nan, jsp.special.rel_entr(x, y))


_KERNELS: dict[str, Kernel] = {"log_ndtr": _log_ndtr, "gammaln": _gammaln, "rel_entr": _rel_entr}
_KERNELS |= {
    name: functools.partial(_as_in_jax, name)
    for name in """entr erf erfc expit gamma gammasgn i0 i0e i1 i1e logit ndtr ndtri
    xlog1py xlogy""".split()
}
OPS = {name: Elementwise(name, None, in_single(k), Kind.COSTLY) for name, k in _KERNELS.items()}
