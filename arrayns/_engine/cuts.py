"""Where a long run of operations is cut into programs."""

import sys
from types import FrameType

from arrayns_devices import Device

from .graph import Node, walk
from .schedule import compute
from .types import Mode

SOFT_LIMIT = 96  # from this weight, a node is computed if an earlier cut was at the same place
HARD_LIMIT = 256

# Cutting a loop at the same call stack each time makes the pieces alike, so they compile once.
# Processes that share a mesh may differ in their stacks, so each such mesh goes by the step.
_sites: dict[Device | None, dict[object, None]] = {}


def consider_cut(node: Node) -> None:
    """Compute `node`, whose weight is over `SOFT_LIMIT`, if this is the place for it."""
    if node.type.mode is Mode.ABSTRACT:
        return
    mesh = node.type.device if node.type.device.spans_processes else None
    site, sites = node.step if mesh else _call_site(), _sites.setdefault(mesh, {})
    if site not in sites:
        if node.weight <= HARD_LIMIT:
            return
        sites[site] = None
        if len(sites) > 256:
            del sites[next(iter(sites))]
    included = [other for other in walk([node])[0] if other.buffer is None]
    compute([node])
    _reweigh([r for other in included if other.buffer for r in other.pending_readers()])


def _call_site() -> int:
    frame: FrameType | None = sys._getframe(2)
    places: list[tuple[int, int]] = []
    while frame is not None and len(places) < 12:
        places.append((id(frame.f_code), frame.f_lineno))
        frame = frame.f_back
    return hash(tuple(places))


def _reweigh(queue: list[Node]) -> None:
    """Lower the weights that counted nodes which are computed now."""
    for node in queue:
        weight = 1 + max([arg.weight for arg in node.args], default=0)
        if weight < node.weight:
            node.weight, node.unclaimed = weight, min(node.unclaimed, weight)
            queue.extend(node.pending_readers())
