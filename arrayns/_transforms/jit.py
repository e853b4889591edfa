"""`xp.jit`: record a call once, and replay it for as long as that gives the same answer."""

from __future__ import annotations

import collections
import functools
import gc
import inspect
import itertools
import textwrap
import types
from collections.abc import Callable
from typing import Any, TypeVar, overload

import jax
import numpy as np
from jax.extend.core import find_top_trace

from arrayns_devices import current_device

from .._array import Array
from .._array.convert import as_array
from .._array.interop import Opaque, to_numpy
from .._array.storage import View, from_view, is_writable, layout_of, owner_of, stored
from .._array.views import alias
from .._engine.state import lock
from .._engine.tape import my_tapes, tapes
from .recorder import Recorder, not_replayable, user_line
from .replay import Recording
from .trees import Opened, Substitution, key_of, open_node, open_object, split

_F = TypeVar("_F", bound=Callable[..., Any])
MAX_RECORDINGS = 8  # for one signature; a function that needs more runs uncompiled
_MAX_SIGNATURES = 64

with jax.core.eval_context():
    _NO_TRACE = find_top_trace(())


class _Call:
    """The arguments of one call: their signature, and the arrays and storages among them."""

    __slots__ = ("key", "arrays", "owners", "offsets", "functions", "foreign", "unfit", "_seen")

    def __init__(self, tree: tuple[Any, ...]) -> None:
        self.key: list[Any] = [current_device()]
        self.arrays: list[Array] = []
        self.owners: list[Array] = []
        self.offsets: list[int] = []  # of the first array on each owner
        self.functions: list[Any] = []
        self.foreign: list[Any] = []
        self.unfit: str | None = None
        self._seen: dict[int, int] = {}
        self._add(tree)

    def _add(self, items: Any) -> None:
        key = self.key
        for x in items:
            if type(x) is types.FunctionType:
                key.append(x)
                self.functions.append(x)
            elif type(x) is Array and type(x._view) is not Opaque:
                view = x._view
                owner, layout = (x, None) if view is None else (view.owner, layout_of(x))
                index = self._seen.setdefault(id(owner), len(self.owners))
                if index == len(self.owners):
                    self.owners.append(owner)
                    self.offsets.append(0 if layout is None else layout.offset)
                self.arrays.append(x)
                key += (owner._node.step.type, index)
                if layout is not None:
                    key.append((layout.offset - self.offsets[index], *layout[1:], *view[2:4]))
            elif (opened := open_node(x)) is not None:
                key.append(opened.kind)
                self._add(opened.children)
            elif (constant := key_of(x)) is not None:
                key.append(constant)
            elif isinstance(x, jax.Array) or (type(x) is np.ndarray and x.dtype.kind in "biufc"):
                self.foreign.append(x)
            else:
                self.unfit = f"an argument is a {type(x).__name__}, which could change unseen"


class _Signature:
    __slots__ = ("recordings", "strikes", "obstacle")

    def __init__(self) -> None:
        self.recordings: list[Recording] = []  # the last used first
        self.strikes = 0
        self.obstacle: str | None = None  # why calls run uncompiled from now on


def _open_result(x: Any) -> Opened | None:
    opened = open_node(x)
    if opened is None and type(x) is not Array and (opened := open_object(x)):
        leaves: list[Any] = []
        split(opened.children, leaves)
        # An object without arrays of its own may be one that the caller already has.
        return opened if any(type(leaf) is Array for leaf in leaves) else None
    return opened


class _Jitted:
    def __init__(self, function: Callable[..., Any], fullgraph: bool) -> None:
        self.function = function
        self.fullgraph = fullgraph
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.signatures: dict[Any, _Signature] = {}
        self.history: collections.deque[str] = collections.deque(maxlen=16)

    def __call__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        inside = my_tapes() if tapes else ()
        with lock:
            nested = inside or find_top_trace(()) is not _NO_TRACE
            flat = (function, args, kwargs) if kwargs else (function, *args)
            call = None if nested else _Call(flat)
            if call and not call.foreign and not call.unfit:
                call.key.append(bool(kwargs))
                key = tuple(call.key)
                signature = self.signatures.get(key)
                reason = "its arguments have a new signature"
                for recording in list(signature.recordings) if signature else ():
                    assert signature is not None
                    outcome = self._replay(signature, recording, call)
                    if type(outcome) is tuple:
                        return outcome[0]
                    reason = outcome

        if call is None:  # it becomes part of the enclosing transform
            for tape in inside[:1]:
                if isinstance(tape, Recorder):
                    tape.watches.add_function(self.function)
            return function(*args, **kwargs)
        if call.foreign and not call.unfit:
            if not any(itertools.starmap(_overlap, itertools.combinations(call.foreign, 2))):
                return self._with_foreign_arrays((function, args, kwargs))
            call.unfit = "two NumPy arguments share memory"
        if call.unfit:
            self._give_up(f"at {user_line()}, {call.unfit}")
            return function(*args, **kwargs)
        with lock:
            signature = self.signatures.setdefault(key, _Signature())
            if len(self.signatures) > _MAX_SIGNATURES:
                del self.signatures[next(iter(self.signatures))]
            if len(signature.recordings) >= MAX_RECORDINGS:
                signature.obstacle = f"{MAX_RECORDINGS} recordings did not suffice: {reason}"
                signature.recordings.clear()
        if signature.obstacle:
            self._give_up(signature.obstacle)
            return function(*args, **kwargs)
        self.history.append(f"recorded, because {reason}")
        return self._record(signature, call, (function, args, kwargs))

    def _give_up(self, reason: str) -> None:
        if (event := f"ran uncompiled, because {reason}") not in self.history:
            self.history.append(event)
        if self.fullgraph:
            raise not_replayable(reason)

    def _replay(self, signature: _Signature, recording: Recording, call: _Call) -> Any:
        """Return the results in a tuple, or the reason why `recording` does not apply."""
        if stale := recording.staleness():
            signature.recordings.remove(recording)
            return stale
        owners = recording.gather_owners(call.owners)
        if isinstance(owners, str):
            return owners
        outputs = recording.run([stored(owner) for owner in owners], call.offsets)
        if isinstance(outputs, str):
            return outputs
        if signature.recordings[0] is not recording:
            signature.recordings.sort(key=lambda other: other is not recording)
        return (recording.deliver(outputs, call.arrays, owners, call.offsets),)

    def _with_foreign_arrays(self, tree: tuple[Any, ...]) -> Any:
        """Call with NumPy's and JAX's arrays as ours, and copy writes back to the ndarrays."""
        imported = []

        def convert(x: Any) -> Any:
            if not isinstance(x, jax.Array | np.ndarray):
                return x
            array = as_array(x)
            if isinstance(x, np.ndarray):
                if not x.flags.writeable:
                    return alias(array, writable=False)
                imported.append((x, array, array._node))
            return array

        substitution = Substitution(tree, convert)
        try:
            return self(*substitution.tree)
        finally:
            substitution.carry_back()
            for x, array, node in imported:
                if array._node is not node:
                    x[...] = to_numpy(array)

    def _record(self, signature: _Signature, call: _Call, tree: tuple[Any, ...]) -> Any:
        tape = Recorder(self.fullgraph)
        for function in call.functions:
            tape.watches.add_function(function)
        try:
            with tape.running():
                outcome = self._run_recorded(tape, call, tree)
                # The results are gone by now, so any array that is left has escaped.
                with lock:
                    if isinstance(outcome, Recording):
                        return self._finish(signature, call, tape, outcome)
            if tape.obstacle:
                signature.obstacle = tape.obstacle
                self._give_up(tape.obstacle)
            return outcome[0]
        finally:
            tape.close()

    def _run_recorded(self, tape: Recorder, call: _Call, tree: tuple[Any, ...]) -> Any:
        """Run the function. Return its recording, or else its results in a tuple."""

        # Through a stand-in, an argument differs from the same array reached by a closure.
        def stand_in(x: Any) -> Any:
            if type(x) is not Array:
                return x
            parts = x._view.parts if x._view else ()
            return from_view(View(owner_of(x), layout_of(x), is_writable(x), parts))

        with lock:
            for owner in call.owners:
                tape.capture(owner)
            substitution = Substitution(tree, stand_in)
            stand_ins = _Call(substitution.tree).arrays
        function, args, kwargs = substitution.tree
        try:
            result = function(*args, **kwargs)
        finally:
            rebound = substitution.carry_back()

        leaves: list[Any] = []
        structure = split(result, leaves, _open_result)
        where = f"the call at {user_line()}"
        if rebound:
            tape.obstacle = tape.obstacle or f"{where} rebinds part of an argument"
        for x in leaves:
            if type(x._view) is Opaque if type(x) is Array else key_of(x) is None:
                tape.obstacle = tape.obstacle or f"{where} returns a {type(x).__name__}"
        with lock:
            if tape.obstacle or tape.disturbed:
                return (substitution.original(result),)
            for x in leaves:
                if type(x) is Array:
                    stored(x)
            return Recording(tape, stand_ins, call.offsets, structure, leaves)

    def _finish(
        self, signature: _Signature, call: _Call, tape: Recorder, recording: Recording
    ) -> Any:
        if tape.made:  # a cycle may be all that keeps them
            gc.collect()
        inputs = list(tape.inputs.values())
        captured = {key for entry in inputs for key in entry.handles}
        tape.watches.finish(captured)
        problem = tape.watches.change()
        problem = problem and f"{problem} during the call at {user_line()}"
        for key in list(tape.made):
            problem = f"an array made at {tape.origins.get(key) or user_line()} outlives the call"
        owners, outputs = [entry.owner for entry in inputs], recording.recorded
        values = [entry.node for entry in inputs]
        handles = [entry.handles for entry in inputs]  # noqa: F841 (they may be among the results)
        recording.recorded = []
        tapes.remove(tape)
        tape.close()
        del inputs

        if problem or tape.disturbed:
            # Filling a cache looks like this too, and happens only once.
            signature.strikes += bool(problem)
            signature.obstacle = problem if signature.strikes > 1 else None
            recording.written, recording.direct = [], True  # only the results are delivered
        else:
            signature.recordings.insert(0, recording)
            # Replaying now compiles what later calls will launch, and nothing besides.
            replayed = recording.run(values, call.offsets)
            outputs = outputs if isinstance(replayed, str) else replayed
        del values
        result = recording.deliver(outputs, call.arrays, owners, call.offsets)
        recording.owners = []
        if problem:
            self._give_up(problem)
        return result

    def explain(self) -> str:
        recordings = [r for signature in self.signatures.values() for r in signature.recordings]
        lines = [f"{self.name} has {len(recordings)} recording{'s' * (len(recordings) != 1)}"]
        for number, recording in enumerate(recordings, 1):
            lines += [f"recording {number}:", textwrap.indent(str(recording), "  ")]
        return "\n".join([*lines, "history:", *(f"  {event}" for event in self.history)])


def _overlap(a: Any, b: Any) -> bool:
    both = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
    return both and a is not b and np.may_share_memory(a, b)


@overload
def jit(function: _F, /, *, fullgraph: bool = False) -> _F: ...
@overload
def jit(*, fullgraph: bool = False) -> Callable[[_F], _F]: ...
def jit(function: Any = None, /, *, fullgraph: bool = False) -> Any:
    """Compile `function` as it stands, with its writes, masks, unique values and branches.

    The first call runs it and records what it does. Later calls with arguments of the same shapes
    replay that without running its Python. Where a replay could give another answer, the function
    is recorded again or just runs; with `fullgraph=True`, the latter raises `RuntimeError`.
    """
    if function is None:
        return functools.partial(jit, fullgraph=fullgraph)
    if not callable(function):
        raise TypeError(f"jit: expected a function, not {type(function).__name__}")
    jitted = _Jitted(function, fullgraph)
    target = function
    if inspect.isfunction(method := type(function).__call__):  # an instance is one more argument
        target = types.MethodType(method, function)

    @functools.wraps(function, updated=())
    def compiled(*args: Any, **kwargs: Any) -> Any:
        return jitted(target, args, kwargs)

    compiled.explain_recordings = jitted.explain  # type: ignore[attr-defined]
    return compiled
