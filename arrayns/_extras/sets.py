"""NumPy's call form of the unique functions."""

from .._array import Array
from .._array.errors import public
from .._standard.sets import distinct


@public
def unique(
    x: Array,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Array | tuple[Array, ...]:
    """Return the sorted distinct values, then the first positions, inverse and counts asked for.

    As in the standard's functions, each NaN is distinct.
    """
    asked = {"indices": return_index, "inverse": return_inverse, "counts": return_counts}
    results = distinct(x, *(name for name, wanted in asked.items() if wanted))
    return tuple(results) if len(results) > 1 else results[0]
