"""Turning pending nodes into launches: what runs together, is stored and is overwritten."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence

from . import lockstep
from .buffers import Buffer
from .graph import Node, downstream, walk
from .plan import WORTH_STORING, Plan, plan_for, variant
from .state import lock, process
from .tape import tapes_paused
from .types import LARGE, Mode

PINNED_BUDGET = 256 << 20  # bytes that only pending nodes may keep alive
_TRACKED_BYTES = 4 << 10


def compute(targets: Iterable[Node]) -> None:
    """Give each target its buffer. Launches are asynchronous: reading the buffer waits."""
    with lock:
        _compute(list(targets))
        audit()


def _compute(targets: list[Node]) -> None:
    accompanied = False
    while targets := [node for node in dict.fromkeys(targets) if node.buffer is None]:
        numbers, code = walk(targets)
        plan = plan_for(code)
        nodes = plan.arrange(list(numbers))
        if plan.stages:
            stages = [[nodes[slot] for slot in stage] for stage in reversed(plan.stages)]
            del nodes, numbers  # so that each intermediate dies with its last reader
            while stages:
                _compute(stages.pop())
        elif plan.staged:
            _run_staged(nodes[plan.staged[0]])
        elif targets[0].step.type.device.spans_processes:
            targets += [part for slot in plan.tuples for part in nodes[slot].pending_readers()]
            if not set(targets) <= numbers.keys():  # only a replay leaves a result pending
                continue
            _run(plan, nodes, lockstep.slots_to_store(plan, nodes), {})
            return
        elif not accompanied and (companions := _companions(plan, nodes, numbers)):
            targets += companions
            accompanied = True
        else:
            _launch(plan, nodes, numbers)
            return


def _outside_readers(node: Node, inside: dict[Node, int]) -> list[Node]:
    return [reader for reader in node.pending_readers() if reader not in inside]


def _companions(plan: Plan, nodes: Sequence[Node], inside: dict[Node, int]) -> list[Node]:
    """Return other pending nodes that should share this launch."""
    found = [part for slot in plan.tuples for part in _outside_readers(nodes[slot], inside)]
    # A small read of the old value, left pending, would force a write to copy the whole array.
    for slot in plan.overwritten:
        if not nodes[slot].is_held():
            ends = downstream(_outside_readers(nodes[slot], inside), _is_small_or_held)
            found += [end for end in ends if end.type.nbytes < LARGE and _is_safe_to_add(end)]
    return found


def _is_small_or_held(node: Node) -> bool:
    return not node.step.parts and (node.type.nbytes < LARGE or node.is_held())


def _is_safe_to_add(node: Node) -> bool:
    """Whether computing `node` unasked cannot fail the work that was asked for."""
    nodes = walk([node])[0]
    # A broadcast can be far larger than anything that exists, and would free nothing.
    room = 8 * max(other.type.nbytes for other in nodes if other.buffer or not other.args) + LARGE
    for other in nodes:
        if other.type.mode is Mode.ABSTRACT or other.type.nbytes > room:
            return False
        if other.buffer and other.buffer.exposed and other.buffer.data.is_deleted():
            return False
    return True


def _launch(plan: Plan, nodes: Sequence[Node], inside: dict[Node, int]) -> None:
    extra: list[int] = []
    needed: set[int] = set()  # slots that a node left pending will read again
    for slot, uses in plan.interior:
        node = nodes[slot]
        if (
            slot in needed
            or (node.holders and node.is_held())
            or (len(node.readers) > uses and _outside_readers(node, inside))
        ):
            if _worth_storing(node, plan.costs[slot]):
                extra.append(slot)
            else:
                node.runs += 1
                needed.update(plan.args[slot])

    donors: dict[int, int] = {}
    if plan.donors and not process.in_staged_kernel:  # whose variables are no holders
        for position, slot in enumerate((*plan.program.outputs, *extra)):
            donor = plan.donors.get(slot)
            if donor is not None and donor not in needed and donor not in donors.values():
                if _is_dead_after(nodes[donor], inside):
                    donors[position] = donor
    _run(plan, nodes, extra, donors)


def _run(plan: Plan, nodes: Sequence[Node], extra: list[int], donors: dict[int, int]) -> None:
    stored = (*plan.program.outputs, *extra)
    executable = variant(plan, tuple(extra), tuple(donors.items()))
    if donors and executable.may_fail:
        executable = variant(plan, tuple(extra), ())

    def deliver(buffers: list[Buffer]) -> None:
        for slot, buffer in zip(stored, buffers):
            nodes[slot].resolve(buffer)

    executable.launch(nodes, deliver)
    if not executable.tiny:
        for slot in stored:
            admit(nodes[slot])


def _worth_storing(node: Node, cost: int) -> bool:
    """Whether an intermediate that is wanted again is stored, rather than computed again."""
    if node.step.parts:
        return False
    if node.step.type.nbytes < LARGE:
        return True
    return cost * (node.runs + 1) >= WORTH_STORING


def _is_dead_after(node: Node, inside: dict[Node, int]) -> bool:
    assert node.buffer is not None
    return node.buffer.owned and not node.is_held() and not _outside_readers(node, inside)


def _run_staged(node: Node) -> None:
    step, nested = node.step, process.in_staged_kernel
    assert step.staged is not None
    try:
        process.in_staged_kernel = True
        with tapes_paused():
            results = step.staged.run(*node.args, **step.params)
        if step.parts:
            pairs = [(part, results[part.step.params["index"]]) for part in node.pending_readers()]
        else:
            pairs = [(node, results)]
        _compute([result for _, result in pairs])
    finally:
        process.in_staged_kernel = nested
    for target, result in pairs:
        assert result.buffer is not None and result.type is target.type
        target.resolve(result.buffer)
        admit(target)


class _Ledger:
    """The computed nodes of some size, oldest first."""

    def __init__(self) -> None:
        self.nodes: list[weakref.ref[Node]] = []
        self.admitted = 0  # bytes since the last audit


_ledger = _Ledger()


def admit(node: Node) -> None:
    """Count a new buffer towards the next audit of pinned memory."""
    if node.step.type.device.spans_processes:
        lockstep.weigh(node)
    elif node.step.type.nbytes >= _TRACKED_BYTES:
        _ledger.nodes.append(weakref.ref(node))
        _ledger.admitted += node.step.type.nbytes


def audit() -> None:
    """If pending nodes alone keep too much memory alive, compute what reads the oldest of it."""
    # A staged kernel's own node is still pending, and computing it would start the kernel again.
    if _ledger.admitted < PINNED_BUDGET // 4 or process.in_staged_kernel:
        return
    _ledger.admitted = 0
    _ledger.nodes = [link for link in _ledger.nodes if link() is not None]
    pinned = [
        link
        for link in _ledger.nodes
        if (node := link()) and not node.is_held() and node.pending_readers()
    ]
    total = sum(node.type.nbytes for link in pinned if (node := link()))
    if total <= PINNED_BUDGET:
        return
    for link in pinned:
        if node := link():
            ends = list(downstream(node.pending_readers(), _is_small_or_held))
            _compute([end for end in ends if _is_safe_to_add(end)])
