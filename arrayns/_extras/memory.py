"""Looking at, and choosing, how an array lies in memory."""

from arrayns_devices import DeviceMesh

from .._array import Array, bounded
from .._array.arguments import as_int, as_ints
from .._array.convert import as_array
from .._array.errors import public
from .._array.layout import Layout
from .._array.storage import layout_of, lazy_copy, owner_of, stored, value, view_of, wrap
from .._array.views import alias, with_shape
from .._engine.bind import on_device
from .._engine.observe import export
from .._engine.placement import aligned_copy
from .._engine.state import lock
from .._engine.types import Mode, Shape


@public
def is_contiguous(x: Array, /) -> bool:
    """Return whether the elements of `x` lie in row-major order without gaps."""
    x = as_array(x)
    if x._view is None or bounded.extent_of(x):
        return True
    interleaved = any(isinstance(part, str) for part in x._view.parts) and x.size > 1
    return layout_of(x).is_contiguous and not interleaved


@public
def is_pending(x: Array, /) -> bool:
    """Return whether the storage of `x` still waits to be computed."""
    return owner_of(as_array(x))._node.buffer is None


@public
def is_cow(x: Array, /) -> bool:
    """Return whether the storage of `x` took part in a lazy copy, and was not written since."""
    return owner_of(as_array(x))._cow


@public
def read_only(x: Array, /) -> Array:
    """Return a view of `x` that refuses writes. It still shows writes made through `x`."""
    return alias(as_array(x), writable=False)


@public
def const_data_ptr(x: Array, /) -> int:
    """Compute `x`, and return the address of its first element on its device.

    The memory is for reading only, and stays valid until `x` is next written or dropped.
    """
    x = as_array(x)
    if isinstance(x.device, DeviceMesh):
        raise ValueError(f"an array on {x.device} has no one address. Move it to one device.")
    with lock:
        offset, node = layout_of(x).offset, stored(x)
        export(node)
        address = on_device(node).block_until_ready().unsafe_buffer_pointer()
        dtype = node.type.dtype
        address += offset * dtype.itemsize
        for part in x._view.parts if x._view else ():
            if isinstance(part, str):
                dtype = x.real.dtype if part == "real" else x.dtype
                address += dtype.itemsize * (part == "imag")
        return int(address)


@public
def reshape_contiguous(x: Array, /, shape: Shape, alignment: int = 16) -> Array:
    """Return `x` in `shape`: computed, row-major, and at a multiple of `alignment` bytes.

    That is `x` itself if it already fits, a view if only its shape differs, and otherwise a copy.
    """
    x, alignment = as_array(x), as_int(alignment, "alignment")
    if not 0 < alignment <= 4096 or alignment & (alignment - 1):
        raise ValueError(f"alignment must be a power of two up to 4096, not {alignment}")
    result = with_shape(x, as_ints(shape, "a length"))
    if owner_of(x)._node.type.mode >= Mode.TRACED:  # there is no memory to align yet
        return result if is_contiguous(result) else lazy_copy(result)
    if is_contiguous(x) and (const_data_ptr(x) % alignment == 0 or not x.size):
        return x if x.shape == result.shape else result
    with lock:
        node, offset = aligned_copy(value(result), alignment)
        whole = wrap(node)
    return view_of(whole, Layout.whole(result.shape)._replace(offset=offset))
