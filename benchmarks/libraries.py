"""The libraries that are timed, behind one interface."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import arrayns


def _as_is(x: Any) -> Any:
    return x


@dataclass(frozen=True)
class Library:
    name: str
    xp: Any
    load: Callable[[np.ndarray], Any]
    force: Callable[[Any], Any] = _as_is  # returns once all results exist
    wrap: Callable[[Any], Any] = _as_is  # compiles a function


def _load_jax(data: np.ndarray) -> Any:
    return jnp.array(data).block_until_ready()


def _pytorch() -> Library:
    """Return PyTorch, on a GPU if that is where the others run."""
    torch, peer = map(importlib.import_module, ("torch", "array_api_compat.torch"))
    on_gpu = jax.default_backend() == "gpu"

    def synchronised(result: Any) -> Any:
        torch.cuda.synchronize()
        return result

    if on_gpu:
        torch.set_default_device("cuda")
    force = synchronised if on_gpu else _as_is
    return Library("torch", peer, lambda data: force(peer.asarray(np.array(data))), force)


def available(torch: bool = True) -> dict[str, Library]:
    ready = arrayns.block_until_ready
    found = [
        Library("arrayns", arrayns, arrayns.asarray, ready),
        Library("xp.jit", arrayns, arrayns.asarray, ready, arrayns.jit),
        Library("numpy", np, np.array),
        Library("jax.numpy", jnp, _load_jax, jax.block_until_ready),
        Library("jax.jit", jnp, _load_jax, jax.block_until_ready, jax.jit),
    ]
    if torch and importlib.util.find_spec("torch"):
        found.insert(3, _pytorch())
    return {library.name: library for library in found}


def write(x: Any, key: Any, values: Any) -> Any:
    """Do `x[key] = values` and return `x`, or the nearest thing that jax.numpy allows."""
    if not isinstance(x, jax.Array):
        x[key] = values
        return x
    if isinstance(key, jax.Array) and key.dtype == bool and not jnp.ndim(values):
        return jnp.where(key, values, x)
    return x.at[key].set(values)
