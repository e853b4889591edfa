"""Running one program as one XLA executable."""

from __future__ import annotations

import collections
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax

from arrayns_devices import Device, DeviceMesh

from .buffers import Buffer, empty_pools, place, pool_for, require_alive, take_recycled
from .compiler import Effort, compile_function
from .helpers import uninterrupted
from .ops import Kind
from .program import Program
from .spread import MeshProgram
from .state import apart_from_caller, process, refuse_if_forked
from .types import DType, Type

# A launch that allocates more than this is waited for, so that a failed allocation is seen while
# the operands still exist, and so that queued launches cannot pile up memory.
_RISKY_BYTES = 64 << 20
TINY = 512  # elements; no value this small is worth donating or accounting for
_BRIEF = 1 << 15  # elements; such a program ends before a waiting thread would wake

_Deliver = Callable[[list[Buffer]], None]
_recent: collections.deque[weakref.ref[Buffer]] = collections.deque(maxlen=1024)


class Executable:
    """A program, and where its outputs go. `donors` pairs output positions with input slots."""

    def __init__(self, program: Program, donors: tuple[tuple[int, int], ...]) -> None:
        self.program = program
        steps = program.steps
        self.types = [steps[slot].type for slot in program.outputs]
        self.device = self.types[0].device
        largest = max(step.type.size for step in steps)
        self.tiny, self.brief = largest <= TINY, largest <= _BRIEF
        # Unoptimised code would round library functions differently, and run loops slowly.
        simple = all(step.op.kind not in (Kind.COSTLY, Kind.OPAQUE) for step, _ in program.body)  # type: ignore[union-attr]
        trivial = simple and sum(step.type.size for step in steps) <= 2 * TINY
        self.effort = Effort.NONE if trivial else Effort.SMALL if self.tiny else Effort.FULL
        self.donated = [slot for _, slot in donors]
        overwriting = [position for position, _ in donors]
        others = [p for p in range(len(self.types)) if p not in overwriting]
        self.recycling = [p for p in others if pool_for(self.types[p]) is not None]
        fresh = [p for p in others if p not in self.recycling]
        # JAX gives each output the first donated argument that fits, so their orders must agree.
        self.order = overwriting + self.recycling + fresh
        self.places = sorted(range(len(self.order)), key=self.order.__getitem__)
        self.reusing = overwriting + self.recycling
        self.fresh_bytes = sum(self.types[p].nbytes for p in fresh)

        # Each host argument costs over a microsecond, so the scalars of a dtype travel as one.
        self.packs: dict[DType, list[int]] = {}
        self.passed = []
        for slot, step in enumerate(program.inputs):
            if step.packed:
                self.packs.setdefault(step.type.dtype, []).append(slot)
            elif slot not in self.donated:
                self.passed.append(slot)
        self.passed_bytes = sum(steps[slot].type.nbytes for slot in self.passed)

    def signature(self) -> tuple[Callable[..., Any], list[jax.ShapeDtypeStruct]]:
        """Return the function to compile and the types of its arguments."""
        program = self.program

        def run(*args: Any) -> list[Any]:
            supply = iter(args)
            inputs = {slot: next(supply) for slot in self.donated}
            spares = {program.outputs[position]: next(supply) for position in self.recycling}
            inputs |= {slot: next(supply) for slot in self.passed}
            for slots in self.packs.values():
                pack = next(supply)
                for i, slot in enumerate(slots):
                    inputs[slot] = lax.index_in_dim(pack, i, keepdims=False)
            values = [inputs[slot] for slot in range(len(inputs))]
            outputs = program.evaluate(values, next(supply), traced=False, spares=spares)
            return [outputs[position] for position in self.order]

        return run, [
            *(program.inputs[slot].type.struct() for slot in self.donated),
            *(self.types[position].struct() for position in self.recycling),
            *(program.inputs[slot].type.struct() for slot in self.passed),
            *(jax.ShapeDtypeStruct((len(s),), dtype) for dtype, s in self.packs.items()),
            jax.ShapeDtypeStruct((), np.float32),
        ]

    @property
    def may_fail(self) -> bool:
        """Whether a launch allocates enough to fail, which would destroy what was donated."""
        return _loaded(self).allocates > _RISKY_BYTES

    def pack(self, inputs: Sequence[Any]) -> list[Any]:
        """Return the scalars among the nodes `inputs`, as one ndarray for each dtype."""
        return [
            np.array([inputs[slot].buffer.data for slot in slots], dtype)
            for dtype, slots in self.packs.items()
        ]

    def launch(
        self, inputs: Sequence[Any], deliver: _Deliver, packs: list[Any] | None = None
    ) -> None:
        """Run on the buffers of the nodes `inputs`, and pass the outputs to `deliver`."""
        if process.forked:
            refuse_if_forked()
        loaded = _loaded(self)
        packs = self.pack(inputs) if packs is None else packs
        process.launches += 1
        process.last_was_brief = self.brief
        try:
            if self.donated:  # until delivery, the results are the only copy of the data
                uninterrupted(lambda: self._run(loaded, inputs, packs, deliver))
            else:
                self._run(loaded, inputs, packs, deliver)
        except (RuntimeError, ValueError) as error:
            if "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error):
                empty_pools()
                largest = max((s.type for s in self.program.steps), key=lambda t: t.nbytes)
                raise MemoryError(f"cannot allocate {largest} on {self.device}") from None
            for node in inputs:
                if node.buffer and node.buffer.exposed:
                    require_alive(node.buffer)
            raise

    def _run(
        self, loaded: _Loaded, inputs: Sequence[Any], packs: list[Any], deliver: _Deliver
    ) -> None:
        args = []
        for slot in self.donated:
            inputs[slot].buffer.host = None  # a view would force a copy
            args.append(inputs[slot].buffer.data)
        for position in self.recycling:
            args.append(_spare(self.types[position]))
        for slot in self.passed:
            args.append(inputs[slot].buffer.data)
        with apart_from_caller() if jax.config.jax_disable_jit else jax.enable_x64(True):
            results = loaded.compiled(*args, *packs, loaded.one)
        for slot in self.donated:
            inputs[slot].buffer.disown()
        if loaded.waits:
            results[-1].block_until_ready()
        outputs = [Buffer(results[place], True) for place in self.places]
        deliver(outputs)
        _recent.extend(map(weakref.ref, outputs))
        for position in self.reusing:
            outputs[position].recycle_when_dead(self.types[position])


class _Loaded:
    """Machine code. Only `_resident` keeps it, since each one holds several memory maps."""

    def __init__(self, executable: Executable) -> None:
        device, (function, structs) = executable.device, executable.signature()
        options: Any = {"donated": len(executable.reusing), "effort": executable.effort}
        name = repr((executable.program, executable.donated, executable.order))
        if isinstance(device, DeviceMesh):
            results = [executable.types[position] for position in executable.order]
            self.compiled: Any = MeshProgram(name, function, structs, results, device, **options)
        else:
            self.compiled = compile_function(name, function, structs, device, **options)
        analysis = None if executable.tiny else self.compiled.memory_analysis()
        self.allocates = executable.fresh_bytes + (analysis.temp_size_in_bytes if analysis else 0)
        self.waits = self.allocates + executable.passed_bytes > _RISKY_BYTES
        self.one = _one(executable.device)
        self.kernels = 4 + self.compiled.as_text().count(" fusion(")


# Each kernel holds two or three memory maps, and XLA aborts at Linux's limit of 65,530.
MAX_KERNELS = 4096
_resident: collections.OrderedDict[Executable, _Loaded] = collections.OrderedDict()


def _loaded(executable: Executable) -> _Loaded:
    """Return the machine code of `executable`, and drop the least recently used to make room."""
    loaded = _resident.get(executable)
    if loaded is None:
        loaded = _Loaded(executable)
        kernels = loaded.kernels + sum(other.kernels for other in _resident.values())
        while kernels > MAX_KERNELS and _resident:
            kernels -= _resident.popitem(last=False)[1].kernels
        _resident[executable] = loaded
    _resident.move_to_end(executable)
    return loaded


executable_for = functools.lru_cache(2048)(Executable)


@functools.cache
def _one(device: Device) -> jax.Array:
    return place(np.float32(1), device)


@functools.lru_cache(64)
def _allocator(type_: Type) -> Any:
    return compile_function(
        f"empty {type_}", lambda: lax.empty(type_.shape, type_.dtype), [], type_.device
    )


def allocate(type_: Type) -> jax.Array:
    """Return a new buffer with arbitrary contents."""
    with apart_from_caller():
        return _allocator(type_)().block_until_ready()


def _spare(type_: Type) -> jax.Array:
    """Return a buffer for XLA to write an output into."""
    recycled = take_recycled(type_)
    return allocate(type_) if recycled is None else recycled


def forget_compiled() -> None:
    """Drop all machine code, because a kernel changed."""
    _resident.clear()


def finish_launches() -> None:
    """Wait for the launches whose results are still wanted. XLA queues only a few dozen."""
    while _recent:
        buffer = _recent.pop()()
        if buffer is not None and not buffer.data.is_deleted():
            buffer.data.block_until_ready()
