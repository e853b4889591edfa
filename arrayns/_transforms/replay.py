"""A finished recording: one program, its guards, and what to do with its outputs."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from .._array import Array, bounded
from .._array.layout import Layout, locate
from .._array.storage import Extent, View, from_view, owner_of, shareable, store, stored, wrap
from .._engine.bind import bind, host, number, wait
from .._engine.buffers import Buffer, place
from .._engine.executable import executable_for
from .._engine.graph import Node, leaf, pending
from .._engine.ops import Kind, define
from .._engine.plan import MAX_STEPS
from .._engine.schedule import admit, compute
from .._engine.steps import input_step
from .._engine.tape import extract
from .._engine.types import LARGE, Mode
from .recorder import Guard, Recorder
from .trees import Tree

_INT64 = np.dtype(np.int64)


@define(Kind.REDUCE, lambda *pairs: ((), np.dtype(np.int32)))
def _first_miss(*pairs: Any) -> Any:
    """Return the number of the first pair that differs, or -1."""
    miss = jnp.int32(-1)
    for i in reversed(range(len(pairs) // 2)):
        miss = jnp.where(pairs[2 * i].reshape(()) == pairs[2 * i + 1], miss, jnp.int32(i))
    return miss


def first_miss(guards: list[Guard]) -> Node:
    """Return a node that tells which of `guards` fails first when they are replayed."""
    pairs = ((g.node, number(g.expected, g.node.type.dtype, g.node.type.device)) for g in guards)
    return bind(_first_miss, *(node for pair in pairs for node in pair))


class Handle(NamedTuple):
    """How to make one array of the results."""

    source: str  # "argument" or "captured" as they are; or a look at an "input" or an "output"
    place: int
    view: View | None = None  # without its owner and extent
    rows: int | None = None  # the output that holds the number of valid rows


class Recording:
    """Built from a recorder that is still running, with the engine's lock held."""

    def __init__(
        self,
        tape: Recorder,
        arguments: list[Array],
        offsets: list[int],
        tree: Tree,
        leaves: list[Any],
    ) -> None:
        inputs = list(tape.inputs.values())
        self.tree = tree
        self.watches = tape.watches
        self.offsets = offsets
        self.guards = [(guard.expected, guard.line) for guard in tape.guards]
        self.recorded: list[Node] = []  # the outputs of the recorded call, until it returns
        self.owners: list[weakref.ref[Array]] = []  # and the arrays that held them
        self.written = [i for i, entry in enumerate(inputs) if entry.written]
        for i in self.written:
            self._output(inputs[i].owner, inputs[i].owner._node)
        captured = [(i, h) for i, entry in enumerate(inputs) for h in entry.handles.values()]
        self.handles: list[Handle] = []
        self.leaves = self._describe(leaves, arguments, [h for _, h in captured], list(tape.inputs))
        self.captured = [(i, weakref.ref(h), inputs[i].node.type) for i, h in captured]
        self.pinned = {i for i, _ in captured}

        plan, shadows = extract(
            [tape.shadow(n) for n in (*self.recorded, *(g.node for g in tape.guards))]
        )
        devices = {step.type.device for step in plan.steps}
        # One launch is quickest, but cannot stop at a guard, leave XLA, or write in place.
        self.direct = bool(plan.program.body) and not (
            plan.stages
            or plan.staged
            or len(devices) > 1
            or len(plan.program.body) > MAX_STEPS
            or any(inputs[i].node.type.nbytes >= LARGE for i in self.written)
        )
        if self.direct and tape.guards:
            plan, shadows = extract(
                [tape.shadow(n) for n in (*self.recorded, first_miss(tape.guards))]
            )
        self.program = plan.program
        slots = {shadow: slot for slot, shadow in enumerate(shadows[: plan.first])}
        self.constants: list[Any] = [shadow.constant for shadow in slots]
        self.keepers = [shadow for shadow in slots if shadow.constant]  # they hold the constants
        self.holes = [(slots[e.shadow], i) for i, e in enumerate(inputs) if e.shadow in slots]
        self.windows = [(w, [slots.get(start) for start in w.starts]) for w in tape.windows]
        self.borrows = any(entry.node.type.mode is Mode.BORROWED for entry in inputs)
        if self.direct:
            computed = tuple(dict.fromkeys(s for s in self.program.outputs if s >= plan.first))
            self.executable = executable_for(self.program._replace(outputs=computed), ())
            self.leaf_steps = [
                input_step(t.shape, t.dtype, t.device) for t in self.executable.types
            ]
            device, packs = self.executable.device, self.executable.pack
            self.packs = [place(pack, device) for pack in packs(self.constants)]

    def _output(self, holder: Any, node: Node) -> int:
        for index, link in enumerate(self.owners):
            if link() is holder:
                return index
        self.owners.append(weakref.ref(holder))
        self.recorded.append(node)
        return len(self.recorded) - 1

    def _describe(
        self, leaves: list[Any], arguments: list[Array], captured: list[Array], inputs: list[int]
    ) -> list[tuple[int | None, Any]]:
        """Return, for each leaf of the results, the number of its handle or else its value."""
        known = {id(x): Handle("argument", i) for i, x in enumerate(arguments)}
        known |= {id(x): Handle("captured", i) for i, x in enumerate(captured)}
        numbers: dict[int, int] = {}
        for x in leaves:
            if type(x) is not Array or id(x) in numbers:
                continue
            numbers[id(x)] = len(self.handles)
            owner, extent = owner_of(x), bounded.extent_of(x)
            view = x._view and x._view._replace(owner=None, extent=None)
            if id(x) in known:
                self.handles.append(known[id(x)])
            elif id(owner) in inputs:
                view = view._replace(layout=view.layout or Layout.whole(x.shape))
                self.handles.append(Handle("input", inputs.index(id(owner)), view))
            else:
                index = self._output(owner, bounded.padded(x) if extent else stored(x))
                count = self._output(extent, extent.count) if extent else None
                self.handles.append(Handle("output", index, view, count))
        return [(numbers[id(x)], None) if type(x) is Array else (None, x) for x in leaves]

    def gather_owners(self, owners: list[Array]) -> list[Array] | str:
        """Add the closed-over storages to those of the arguments, or say why they do not fit."""
        if not self.captured:
            return owners
        count, owners = len(owners), list(owners)
        for i, link, type_ in self.captured:
            handle = link()
            assert handle is not None
            owner = owner_of(handle)
            if i == len(owners):
                if self.written and any(owner is other for other in owners[:count]):
                    return "an argument is also a closed-over array"
                owners.append(owner)
            if owners[i] is not owner or owner._node.step.type is not type_:
                return "a closed-over array is no longer also an argument, or changed its type"
        return owners

    def staleness(self) -> str | None:
        """Return why this recording can never be used again, if so."""
        for _, link, _ in self.captured:
            if link() is None:
                return "a closed-over array was dropped"
        return self.watches.change()

    def run(self, values: list[Node], offsets: list[int]) -> list[Node] | str:
        """Return the outputs for the inputs `values`, or say why this recording does not apply."""
        nodes = self.constants.copy()
        for slot, i in self.holes:
            nodes[slot] = values[i]
        moved = offsets != self.offsets
        if moved and not self._move_windows(nodes, offsets):
            return "a view among the arguments lies differently in its storage"
        return (
            self._launch(nodes, None if moved else self.packs)
            if self.direct
            else self._instantiate(nodes)
        )

    def _move_windows(self, nodes: list[Node], offsets: list[int]) -> bool:
        shifts = {i: now - then for i, (now, then) in enumerate(zip(offsets, self.offsets))}
        for (i, storage, layout, window, _), slots in self.windows:
            if shifts.get(i):
                moved, starts = locate(storage, layout._replace(offset=layout.offset + shifts[i]))
                if moved != window:
                    return False
                for slot, start in zip(slots, starts):
                    if slot is not None:
                        nodes[slot] = number(start, _INT64, nodes[slot].type.device)
        return not any(shifts.get(i) for i in self.pinned)

    def _missed(self, guard: int) -> str:
        expected, line = self.guards[guard]
        return f"the value read at {line} is no longer {expected}"

    def _launch(self, nodes: list[Node], packs: list[Any] | None) -> list[Node] | str:
        for node in nodes:
            if node.buffer is None:
                compute(nodes)
                break
        buffers: list[Buffer] = []
        self.executable.launch(nodes, buffers.extend, packs)
        results = outputs = list(map(leaf, self.leaf_steps, buffers))
        if self.executable.program.outputs != self.program.outputs:
            by_slot = dict(zip(self.executable.program.outputs, results))
            outputs = [by_slot.get(slot) or shareable(nodes[slot]) for slot in self.program.outputs]
        if self.guards and (miss := int(host(outputs.pop()))) >= 0:
            return self._missed(miss)
        if not self.executable.tiny:
            for node in results:
                admit(node)
        return outputs

    def _instantiate(self, nodes: list[Node]) -> list[Node] | str:
        """Rebuild the graph, and leave its launches to the scheduler."""
        first = len(nodes)
        for step, args in self.program.body:
            nodes.append(pending(step, tuple([nodes[slot] for slot in args])))
        outputs = [nodes[s] if s >= first else shareable(nodes[s]) for s in self.program.outputs]
        nodes.clear()
        keeper: set[None] = set()  # holds the outputs while the guards are computed
        for node in outputs:
            node.holders.append(weakref.ref(keeper))
        count = len(outputs) - len(self.guards)
        for guard, node in enumerate(outputs[count:]):
            if host(node).item() != self.guards[guard][0]:
                return self._missed(guard)
        return outputs[:count]

    def deliver(
        self, outputs: list[Node], arguments: list[Array], owners: list[Array], offsets: list[int]
    ) -> Any:
        """Write to the inputs that the call writes, and return its results."""
        for node in () if self.direct else outputs:
            node.weight = min(node.weight, 1)  # the outputs are computed together, below
        for i, node in zip(self.written, outputs):
            store(owners[i], node)
        made: dict[int, Any] = {}
        for i, link in enumerate(self.owners):
            if (x := link()) is not None:
                made[i] = x
        arrays = []
        for source, index, view, count in self.handles:
            if source == "output":
                if index not in made:
                    made[index] = wrap(outputs[index])
                x = made[index]
                if count is not None and count not in made:
                    made[count] = Extent(outputs[count], x.shape[0])
                if view is not None:
                    x = from_view(
                        view._replace(owner=x, extent=None if count is None else made[count])
                    )
            elif source == "input":
                assert view is not None and view.layout is not None
                shift = offsets[index] - self.offsets[index] if index < len(offsets) else 0
                layout = view.layout._replace(offset=view.layout.offset + shift)
                x = from_view(view._replace(owner=owners[index], layout=layout))
            else:
                x = arguments[index] if source == "argument" else self.captured[index][1]()
            arrays.append(x)
        if self.borrows:
            wait(outputs)
        elif not self.direct:
            compute(outputs)
        if self.tree.kind is None and arrays:
            return arrays[0]
        return self.tree.build(iter([x if i is None else arrays[i] for i, x in self.leaves]))

    def __str__(self) -> str:
        guards = [f"guard: the value read at {line} is {found}" for found, line in self.guards]
        return "\n".join([*guards, str(self.program)])
