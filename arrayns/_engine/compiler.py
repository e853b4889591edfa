"""Compiling with the options that make XLA give NumPy's answers, and quickly."""

import enum
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax

from arrayns_devices import Device

from . import disk_cache
from .state import apart_from_caller, process, refuse_if_forked

# Older versions flush subnormals regardless, are less accurate, and miscompile 512-bit `atan`.
MODERN = jax.__version_info__ >= (0, 12, 2)


class Effort(enum.Enum):
    NONE = enum.auto()  # optimising would cost more than it can ever save
    SMALL = enum.auto()  # copies are harmless
    FULL = enum.auto()


@functools.cache
def options_for(platform: str, effort: Effort) -> dict[str, Any]:
    """Return XLA's options for one kind of program."""
    # The simplifier rewrites x/41, (x+1e16)-1e16 and log(exp(x)), and so changes their values.
    # Without it, the reshape mover piles up transposes until the compiler's stack overflows.
    options: dict[str, Any] = {
        "xla_disable_hlo_passes": "algsimp,reshape-mover",
        "xla_allow_excess_precision": False,
    }
    if platform != "cpu":
        return options
    options |= {
        "xla_cpu_ftz": False,
        "xla_cpu_enable_fast_min_max": False,
        "xla_cpu_prefer_vector_width": 512 if MODERN else 256,
        # YNNPACK's products are twice as fast as XLA's own, but its reductions block fusion.
        "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    }
    if effort is Effort.NONE:
        options["xla_backend_optimization_level"] = 0
        if jax.__version_info__ < (0, 11):
            options["xla_cpu_use_fusion_emitters"] = False
    elif effort is Effort.FULL:
        # Without these, a read between two small writes makes XLA copy the whole array.
        options["xla_disable_hlo_passes"] += ",cse_barrier_expander"
        options["xla_cpu_copy_insertion_use_region_analysis"] = True
    return options


def _keeping(function: Callable[..., Any], count: int, *args: Any) -> Any:
    """Call `function` so that JAX keeps its first `count` arguments, even those it never reads."""
    # With `keep_unused=True` instead, jax 0.12 holds on to its last 2,048 programs' machine code.
    # JAX does not look inside a composite, and XLA inlines it.
    return jax.lax.composite(lambda results, _: results, "arrayns.keep")(
        function(*args), args[:count]
    )


def compile_function(
    name: str,
    function: Callable[..., Any],
    structs: Sequence[jax.ShapeDtypeStruct],
    device: Device,
    *,
    donated: int = 0,
    effort: Effort = Effort.FULL,
    shardings: Any = None,
) -> Any:
    """Return an executable that runs outside any JAX trace and consumes its first arguments.

    `name` must say all that `structs` do not about `function`, since the cache on disk goes by
    it. On a mesh, `structs` have shardings, and `shardings` are the results'.
    """
    refuse_if_forked()
    hardware, options = device.jax_devices, options_for(device.platform, effort)
    # Processes may tune a program together, so none may skip the compile.
    stored = not device.spans_processes and not process.user_kernels
    types = [(s.shape, s.dtype.name) for s in structs]
    entry = (
        disk_cache.entry_for((name, types, device, donated, options), hardware) if stored else None
    )
    if shardings is None:
        shardings = jax.sharding.make_single_device_sharding(*hardware)
        structs = [s.update(sharding=shardings) for s in structs]
    if donated:
        function = functools.partial(_keeping, function, donated)
    with apart_from_caller():
        jitted = jax.jit(function, donate_argnums=range(donated), out_shardings=shardings)
        compiled = entry and disk_cache.load(entry, hardware)
        if compiled:
            process.disk_hits += 1
            # JAX links LAPACK while it lowers a call to it. Without that, the call would crash.
            if re.search(r'custom_call_target="(lapack|\w*hybrid)_', compiled.as_text()):
                jitted.lower(*structs)
        else:
            compiled = jitted.lower(*structs).compile(compiler_options=options)
            if entry:
                disk_cache.store(entry, compiled)
    process.compiles += 1
    return compiled
