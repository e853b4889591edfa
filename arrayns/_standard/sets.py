"""Distinct values and membership.

Values come out sorted. Each NaN is distinct, and the two zeros are one value.
"""

from typing import NamedTuple

from .._array import Array, bounded
from .._array.apply import apply, cast
from .._array.convert import as_array, as_operands, common_dtype
from .._array.dtypes import UINT64
from .._array.errors import public
from .._array.storage import Extent, value, wrap
from .._array.views import flat, with_shape
from .._engine.bind import bind
from .._engine.graph import Node
from .._engine.state import lock
from .._kernels import compaction, searching
from .._kernels import unique as kernels
from .searching import comparable


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _padded_harmlessly(rows: bounded.Rows) -> tuple[Node, Node]:
    """Return the rows with padding that is equal to one of them or NaN, and that value."""
    fill = bind(kernels.filler, rows.nodes[0], rows.valid)
    return bind(compaction.fill_padding, rows.nodes[0], rows.valid, fill), fill


def distinct(x: Array, *wanted: str) -> list[Array]:
    """Return the values, and then the "indices", "inverse" or "counts" that are `wanted`."""
    x = as_array(x)
    vector = flat(x)
    with lock:
        source, rows = bounded.extent_of(vector), None
        if source and source.capacity:
            bounded.fit_now(source)
            rows = bounded.line_up([vector], source, packed=kernels.needs_order(wanted))
            node, fill = _padded_harmlessly(rows)
        else:
            node = value(vector)
        size = node.type.size
        count, values, *fields = bind(kernels.unique, node, wanted=wanted)
        if rows:
            count = bind(kernels.count_without_padding, count, fill, rows.extent.count, size=size)
        extent = Extent(count, size)
        results = [bounded.wrap_bounded(values, extent)]
        for name, field in zip(wanted, fields):
            if name == "inverse":
                results.append(rows.result(field) if rows else with_shape(wrap(field), x.shape))
            else:
                field.bounds = (0, size - 1) if name == "indices" and not rows else None
                results.append(bounded.wrap_bounded(field, extent))
        bounded.fit_now(extent)
        if rows and "counts" in wanted:
            results[-1] -= (results[0] == wrap(fill)) * (size - wrap(rows.extent.count))
        for result in results:
            bounded.padded(result)  # lets go of the long buffer
        return results


@public
def unique_all(x: Array, /) -> UniqueAllResult:
    """Return the distinct values, their first flat positions, each element's value, and counts."""
    return UniqueAllResult(*distinct(x, "indices", "inverse", "counts"))


@public
def unique_counts(x: Array, /) -> UniqueCountsResult:
    """Return the distinct values, and how often each occurs."""
    return UniqueCountsResult(*distinct(x, "counts"))


@public
def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """Return the distinct values, and the indices into them that give `x` back."""
    return UniqueInverseResult(*distinct(x, "inverse"))


@public
def unique_values(x: Array, /) -> Array:
    """Return the distinct values, sorted."""
    return distinct(x)[0]


@public
def isin(x1: Array | complex, x2: Array | complex, /, *, invert: bool = False) -> Array:
    """Return where an element of `x1` equals some element of `x2`, or with `invert` none."""
    x1, x2 = as_operands([x1, x2])
    kinds = [x.dtype.kind if type(x) is Array else None for x in (x1, x2)]
    if set(kinds) == {"i", "u"} and common_dtype([x1, x2]).kind == "f":  # a float would round them
        found = _found(cast(x1, UINT64), cast(x2[x2 >= 0], UINT64)) & (x1 >= 0)
    else:
        found = _found(*comparable(x1, x2))
    return ~found if invert else found


def _found(x: Array, members: Array) -> Array:
    members = flat(members)
    length, extent = bounded.count_of(members), bounded.extent_of(members)
    if extent and extent.capacity:
        with lock:
            members = wrap(_padded_harmlessly(bounded.line_up([members], extent))[0])
    found = apply(searching.isin, bounded.at_capacity(x, 0), members) & (length > 0)
    return bounded.with_extent(found, bounded.extent_of(x))
