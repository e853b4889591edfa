"""Scheduling for a mesh of several processes, which hang unless all launch the same programs.

Nothing here may depend on who holds a node, since garbage collectors run at different times, nor on
any work for other devices. So nothing is donated, and what is stored follows from the graph alone.
"""

from collections.abc import Sequence

from .graph import Node
from .plan import Plan
from .types import LARGE


def slots_to_store(plan: Plan, nodes: Sequence[Node]) -> list[int]:
    """Choose every small intermediate, and each large one that new work has come back to."""
    stored = [
        slot
        for slot, _ in plan.interior
        if not plan.steps[slot].parts
        and (
            plan.steps[slot].type.nbytes < LARGE
            or (
                plan.costs[slot]
                and nodes[slot].runs
                and any(not nodes[user].runs for user in plan.users[slot])
            )
        )
    ]
    for slot, _ in plan.interior:
        nodes[slot].runs += 1
    return stored


def weigh(node: Node) -> None:
    """Count each MiB of a buffer as a step, so that cuts also bound what pending work pins."""
    node.unclaimed = min(node.type.nbytes // len(node.type.device.jax_devices) >> 20, 64)
    node.weight = min(node.unclaimed, 1)
