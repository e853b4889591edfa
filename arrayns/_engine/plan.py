"""What the scheduler works out once for each structure of graph."""

from __future__ import annotations

import functools
import operator
from typing import Any

from .buffers import pool_for
from .executable import Executable, executable_for
from .ops import Kind, pick
from .program import Program, decode
from .types import LARGE

MAX_STEPS = 320  # compile time grows faster than a program does

# XLA allocates its temporaries anew at each launch, and large ones arrive a page fault at a time.
# A value of this size that XLA would have to store ends the program, and so goes through the pool.
_SPLIT_BYTES = 4 << 20

_ELEMENTWISE = (Kind.CHEAP, Kind.COSTLY)
_FUSING = (*_ELEMENTWISE, Kind.FREE, Kind.MOVE)
WORTH_STORING = 6  # cheap elementwise steps that cost about as much as a trip through memory


class Plan:
    """A program, with the slots that the scheduler has to look at before it launches."""

    def __init__(self, code: tuple[Any, ...]) -> None:
        self.program, numbers = decode(code)
        self.arrange = operator.itemgetter(*numbers, 0)  # one extra, so that it gives a tuple
        self.steps = self.program.steps
        self.first = len(self.program.inputs)
        self.args: list[tuple[int, ...]] = [()] * self.first
        self.args += [args for _, args in self.program.body]
        self.kinds = [step.op and step.op.kind for step in self.steps]
        self.users: list[list[int]] = [[] for _ in self.steps]
        for slot, args in enumerate(self.args):
            for arg in args:
                self.users[arg].append(slot)
        body = range(self.first, len(self.steps))
        targets = set(self.program.outputs)
        self.interior = [(s, len(self.users[s])) for s in reversed(body) if s not in targets]
        self.tuples = [s for s in body if self.steps[s].parts]
        self.overwritten = [
            self.args[s][0]
            for s in body
            if self.kinds[s] is Kind.WRITE and self.steps[s].type.nbytes >= LARGE
        ]
        self.costs = self._find_costs()
        self.donors = self._find_donors()
        self.staged = [s for s in body if self.steps[s].staged]
        self.stages = self._find_stages()

    def _find_costs(self) -> list[int]:
        """Estimate, for each slot, the work per element to compute it again from stored values."""
        costs, inherited = [0] * len(self.steps), [0] * len(self.steps)
        for slot in range(self.first, len(self.steps)):
            kind, type_ = self.kinds[slot], self.steps[slot].type
            own = {Kind.FREE: 0, Kind.CHEAP: 1}.get(kind, WORTH_STORING)  # type: ignore[arg-type]
            costs[slot] = own + max(inherited[arg] for arg in self.args[slot])
            if kind in _FUSING and type_.nbytes >= LARGE:
                inherited[slot] = costs[slot]
            if kind is Kind.FREE:
                costs[slot] = 0
            elif any(self.steps[a].type.nbytes >= 4 * type_.nbytes for a in self.args[slot]):
                costs[slot] = WORTH_STORING  # a mask is much less to read than what it came from
        return costs

    def _find_shared(self) -> set[int]:
        """Return the large, costly slots that several of XLA's loops read, if they matter."""
        shared: set[int] = set()
        loops: list[set[int]] = [{slot} for slot in range(len(self.steps))]
        for slot in reversed(range(self.first, len(self.steps))):
            if self.kinds[slot] in _FUSING and slot not in self.program.outputs:
                readers = set().union(*(loops[user] for user in self.users[slot]))
                large = (
                    self.steps[slot].type.nbytes >= _SPLIT_BYTES
                    and pool_for(self.steps[slot].type) is not None
                )
                if len(readers) > 1 and large and self.costs[slot] >= WORTH_STORING:
                    shared.add(slot)
                else:
                    loops[slot] = readers
        # The allocator keeps a few megabytes at hand, and XLA can borrow an output for a while.
        outputs = [self.steps[slot].type for slot in self.program.outputs]
        types = [self.steps[slot].type for slot in shared]
        fits = sum(t.nbytes for t in types) <= 4 * _SPLIT_BYTES or (
            len(types) == 1 and types[0] in outputs
        )
        return set() if fits else shared

    def _find_donors(self) -> dict[int, int]:
        """Map each large slot to the input whose memory it could be computed in."""
        origins = {slot: slot for slot in range(self.first)}
        for slot in range(self.first, len(self.steps)):
            type_, kind = self.steps[slot].type, self.kinds[slot]
            if type_.nbytes < LARGE:
                continue
            if kind is Kind.WRITE:
                candidates = self.args[slot][:1]
            elif kind in _ELEMENTWISE and type_.nbytes >= _SPLIT_BYTES:
                candidates = tuple(
                    arg
                    for arg in self.args[slot]
                    if all(self.kinds[u] in (*_ELEMENTWISE, Kind.REDUCE) for u in self.users[arg])
                )
            else:
                continue
            for arg in candidates:
                if arg in origins and self.steps[arg].type is type_:
                    origins[slot] = origins[arg]
                    break
        return {slot: origin for slot, origin in origins.items() if slot >= self.first}

    def _find_stages(self) -> list[list[int]]:
        """Return groups of slots to compute first, in order; none if one launch does it all."""
        groups: list[list[int]] = []
        shared = self._find_shared()
        for slot in range(self.first, len(self.steps)):
            if slot in self.staged:
                groups += [list(self.args[slot]), [slot]]
            elif slot in shared or self._must_be_stored(slot):
                groups.append([slot])
        devices = {self.steps[slot].type.device for slot in self.program.outputs}
        if not groups and len(devices) > 1:
            outputs = self.program.outputs
            groups = [
                [s for s in outputs if self.steps[s].type.device is d] for d in sorted(devices)
            ]
        if not groups and len(self.program.body) > MAX_STEPS:
            for end in range(self.first + MAX_STEPS, len(self.steps), MAX_STEPS):
                chunk = range(end - MAX_STEPS, end)
                groups.append([s for s in chunk if max(self.users[s], default=end) >= end])
        groups = [
            [part for s in group if s >= self.first for part in self._parts(s)] for group in groups
        ]
        groups = [group for group in groups if group]
        targets = set(self.program.outputs)
        return [] if len(groups) == 1 and targets <= set(groups[0]) else groups

    def _parts(self, slot: int) -> list[int]:
        return self.users[slot] if self.steps[slot].parts else [slot]

    def _must_be_stored(self, slot: int) -> bool:
        step, kind = self.steps[slot], self.kinds[slot]
        if step.parts or step.type.nbytes < _SPLIT_BYTES or pool_for(step.type) is None:
            return False
        users = self.users[slot]
        if kind is Kind.WRITE and all(self._updates_a_little(u, slot) for u in users):
            return False
        if kind in (Kind.WRITE, Kind.OPAQUE) or step.op is pick:
            return bool(users)
        if kind is Kind.FREE:
            return False
        return any(
            self.kinds[u] is Kind.OPAQUE
            or (self.kinds[u] is Kind.WRITE and self.args[u][0] != slot)
            for u in users
        )

    def _updates_a_little(self, user: int, slot: int) -> bool:
        """Whether `user` writes or reads a small part of `slot`, which XLA does in place."""
        if self.kinds[user] is Kind.WRITE and self.args[user][0] == slot:
            return all(self.steps[a].type.nbytes < _SPLIT_BYTES for a in self.args[user][1:])
        return self.kinds[user] is Kind.FREE and self.steps[user].type.nbytes < LARGE


plan_for = functools.lru_cache(1024)(Plan)


@functools.lru_cache(2048)
def variant(plan: Plan, extra: tuple[int, ...], donors: tuple[tuple[int, int], ...]) -> Executable:
    """Return the executable that also stores the slots `extra`."""
    inputs, body, outputs = plan.program
    return executable_for(Program(inputs, body, outputs + extra), donors)
