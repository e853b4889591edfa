"""Random array programs that run the same way on NumPy and on arrayns.

An instruction is a line of Python over the list of arrays `v`, so a failure prints a program that
can be run again. Every operation is exact, so results must match bit for bit.
"""

import math
import random
import warnings

import jax
import numpy as np

import arrayns as xp
from helpers import DTYPES

SMALL_SHAPES = [(), (0,), (1,), (6,), (4, 4), (3, 4), (2, 0, 3), (2, 3, 4)]
# Enough for donation, recycling and the host's sort; the last also for stages and in-place ops.
LARGE_SHAPES = [*[(130, 130), (140_000,)] * 2, (730, 730)]


def _settled(result):
    """NumPy's result as arrayns gives it: row-major, and never a scalar."""
    return np.array(result, order="C")


def _reshape(x, shape):
    result = np.reshape(x, shape)
    return result if np.shares_memory(x, result) or not x.size else _settled(result)


NUMPY = {
    "xp": np,
    "fresh": _settled,
    "reshape": _reshape,
    "unique": lambda x: np.unique(x, equal_nan=False),
    "sort": lambda x: np.sort(x, stable=True),
    "there_and_back": np.copy,
}
ARRAYNS = {
    "xp": xp,
    "fresh": lambda x: x,
    "reshape": xp.reshape,
    "unique": xp.unique_values,
    "sort": xp.sort,
    "there_and_back": lambda x: (x.to_device("cpu:1")[...]).to_device(x.device).copy(),
}


def execute(lines, arrays, names):
    with warnings.catch_warnings(action="ignore"):
        for line in lines:
            exec(line, dict(names, v=arrays))


def random_data(rng, shape, dtype):
    values = np.random.default_rng(rng.getrandbits(32)).integers(-4, 5, (2, *shape))
    return np.asarray(values[0] + 1j * values[1] if dtype.kind == "c" else values[0]).astype(dtype)


def random_array(rng, large=0.1):
    shape = rng.choice(LARGE_SHAPES if rng.random() < large else SMALL_SHAPES)
    return random_data(rng, shape, rng.choice([*DTYPES, *[np.dtype("f8")] * 6]))


def _slice(rng, length):
    ends = [rng.choice(["", "", rng.randint(-length - 1, length + 1), 1, -1]) for _ in range(2)]
    return f"{ends[0]}:{ends[1]}:{rng.choice([1, 1, 1, -1, 2, -3])}"


def _basic_key(rng, shape):
    items = [
        str(rng.randrange(-n, n)) if n and rng.random() < 0.3 else _slice(rng, n)
        for n in shape[: rng.randint(0, len(shape))]
    ]
    if len(shape) < 4 and rng.random() < 0.2:
        items.insert(rng.randint(0, len(items)), "None")
    return ", ".join([*items, "..."])


def _advanced_key(rng, shape):
    count = rng.randint(0, 4)
    items = []
    for n in shape:
        indices = [rng.randrange(-n, n) for _ in range(count * bool(n))]
        array = f"xp.asarray({indices}, dtype=xp.int64)"
        items.append(rng.choice([array, array, ":", "0", "::-1"]) if n else ":")
    if shape and not any("asarray" in item for item in items):
        items[0] = f"xp.asarray({[0] * bool(shape[0])}, dtype=xp.int64)"
    return ", ".join([*items, "..."])


class Writer:
    """Writes instructions that are valid for `model`, the NumPy arrays so far."""

    def __init__(self, rng, model):
        self.rng = rng
        self.model = model
        self.i = rng.randrange(len(model))
        self.array = model[self.i]
        self.x = f"v[{self.i}]"

    def _partner(self, shape):
        """Another array, or a number, that broadcasts to `shape` and casts exactly."""
        fitting = [
            f"v[{j}]{suffix}"
            for j, other in enumerate(self.model)
            for suffix, found in (("", other.shape), (".T", other.shape[::-1]))
            if found in (shape, shape[1:], ()) and other.dtype == self.array.dtype
        ]
        return self.rng.choice([*fitting, *fitting, "True"])

    def _operator(self):
        return self.rng.choice({"b": "&|^", "c": "+-"}.get(self.array.dtype.kind, "+-*"))

    def _mask(self):
        return f"({self.x}.real {self.rng.choice(['>', '<', '==', '!='])} {self.rng.randint(0, 2)})"

    def _tame(self):
        """The array as small whole numbers, so that sums of it are exact in any order."""
        return f"xp.where(({self.x}.real > 0) & ({self.x}.real < 9), {self.x}.real, False)"

    def operation(self):
        x, rng, ndim = self.x, self.rng, self.array.ndim
        partner, axis = self._partner(self.array.shape), rng.choice([None, *range(ndim)])
        options = [f"{x} {self._operator()} {partner}"] * 3 + [
            f"xp.where({self._mask()}, {x}, {partner})",
            f"xp.sum({self._tame()}, axis={axis}, dtype=xp.float64)",
            f"{self._tame()}.astype(xp.{rng.choice(DTYPES).name})",
            f"xp.roll({x}, {rng.randint(-3, 3)}, axis={axis})",
            f"there_and_back({x})",
        ]
        if ndim:
            options += [
                f"{x}[{_advanced_key(rng, self.array.shape)}]",
                f"xp.cumulative_sum({self._tame()}, axis={rng.randrange(ndim)}, dtype=xp.int64)",
                f"sort({x})",
            ]
        return f"v.append(fresh({rng.choice(options)}))"

    def selection(self):
        x, mask = self.x, self._mask()
        options = [
            f"{x}[{mask}]",
            f"xp.sum({self._tame()}[{mask}] + True, dtype=xp.float64)",
            f"xp.count_nonzero({x}[{mask}] == 0)",
            f"unique({self._tame()})",
            f"unique({self._tame()}[{mask}])",
            f"sort({x}[{mask}])",
        ]
        if self.array.ndim:
            options += [f"xp.nonzero({mask})[-1]", f"{x}[xp.nonzero({mask})]"]
            if self.array.size < 100:
                options.append(f"xp.repeat({x}, xp.reshape({mask}, -1).astype(xp.int64) * 2)")
        return f"v.append(fresh({self.rng.choice(options)}))"

    def view(self):
        x, rng, shape = self.x, self.rng, self.array.shape
        options = [f"{x}[{_basic_key(rng, shape)}]"] * 3 + [f"{x}.T", f"{x}.real"]
        options += [f"reshape({x}, (-1,))", f"reshape({x}, {shape[::-1]})"]
        if self.array.dtype.kind == "c":
            options.append(f"{x}.imag")
        if shape and self.array.size < 100 and len(shape) < 4:
            options += [f"xp.flip({x}, axis=0)", f"xp.broadcast_to({x}, {(2, *shape)})"]
        return f"v.append({rng.choice(options)})"

    def copy(self):
        key = _basic_key(self.rng, self.array.shape)
        return f"v.append(fresh({self.rng.choice([self.x, f'{self.x}[{key}]'])}.copy()))"

    def write(self):
        x, rng, shape = self.x, self.rng, self.array.shape
        if not self.array.flags.writeable:
            return self.copy()
        operator = self._operator()
        options = [
            f"{x} {operator}= {self._partner(shape)}",
            f"{x}[{self._mask()}] = {rng.randint(0, 3)}",
            f"m = {self._mask()}; {x}[m] = {x}[m] {operator} True",
            f"m = {self._mask()}; {x}[m] = xp.flip({x}[m])",
        ]
        for key in (_basic_key(rng, shape), _basic_key(rng, shape), _advanced_key(rng, shape)):
            # NumPy guards overlapping copies only for basic keys.
            partner = (
                f"fresh({self._partner(eval(f'a[{key}]', {'a': self.array, 'xp': np}).shape)})"
            )
            options += [f"{x}[{key}] = {partner}", f"{x}[{key}] {operator}= True"]
        if shape:
            options += [f"{x}[1:] = {x}[:-1]", f"{x}[::-1] = fresh({x})"]
        if self.array.size:
            a, b = (tuple(rng.randrange(n) for n in shape) for _ in range(2))
            options.append(f"{x}[{a}], {x}[{b}] = {x}[{b}], {x}[{a}]")
        return rng.choice(options)

    def drop(self):
        return f"del {self.x}" if len(self.model) > 1 else self.copy()


KINDS = ["operation", "operation", "selection", "view", "view", "copy", "write", "write", "drop"]


def through_dlpack(x):
    if x.device.platform == "cpu":
        return np.from_dlpack(x)
    with jax.enable_x64(True):
        return jax.dlpack.from_dlpack(x)


def compare(array, expected):
    assert (array.shape, array.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(np.asarray(array), expected)


class Twins:
    """The same program under way on both libraries."""

    def __init__(self):
        self.model, self.arrays, self.exports, self.lines = [], [], [], []

    def add(self, data, computed):
        self.lines.append(f"# v.append({data.dtype}{data.shape}), computed={computed}")
        self.model.append(data)
        x = xp.asarray(data)
        self.arrays.append(xp.block_until_ready(xp.where(True, x, x)) if computed else x)

    def step(self, rng, kind):
        self.lines.append(getattr(Writer(rng, self.model), kind)())
        execute(self.lines[-1:], self.model, NUMPY)
        execute(self.lines[-1:], self.arrays, ARRAYNS)

    def read(self, rng):
        i = rng.randrange(len(self.model))
        self.lines.append(f"xp.block_until_ready(v[{i}])")
        xp.block_until_ready(self.arrays[i])

    def export(self, rng):
        i = rng.randrange(len(self.model))
        convert = rng.choice([np.asarray, xp.Array.to_jax, through_dlpack])
        self.lines.append(f"# {convert.__name__}(v[{i}])")
        self.exports.append((convert(self.arrays[i]), self.model[i].copy()))

    def check(self):
        xp.block_until_ready(self.arrays)
        for array, expected in zip(self.arrays, self.model, strict=True):
            compare(array, expected)
        for exported, expected in self.exports:
            np.testing.assert_array_equal(np.asarray(exported), expected)


def check_plain(seed, large=0.1):
    """Run one random program, with reads and exports on the way."""
    rng, twins = random.Random(seed), Twins()
    try:
        for _ in range(rng.randint(1, 2)):
            twins.add(random_array(rng, large), rng.random() < 0.5)
        for _ in range(rng.randint(3, 12)):
            twins.step(rng, rng.choice(KINDS))
            if rng.random() < 0.15:
                rng.choice([twins.read, twins.export])(rng)
        twins.check()
    except BaseException as error:
        error.add_note("\n".join([f"seed {seed}", *twins.lines]))
        raise


def check_jitted(seed, large=0.1):
    """Compile one random program, and call it several times with new data."""
    rng = random.Random(seed)
    firsts = [random_array(rng, large) for _ in range(2)]
    model, lines = [x.copy() for x in firsts], []
    for _ in range(rng.randint(3, 9)):
        lines.append(getattr(Writer(rng, model), rng.choice(KINDS))())
        execute(lines[-1:], model, NUMPY)
    closed_over = xp.asarray(firsts[1])

    @xp.jit
    def program(argument):
        arrays = [argument, closed_over]
        execute(lines, arrays, ARRAYNS)
        return arrays

    try:
        for call in range(3):
            data = [random_data(rng, x.shape, x.dtype) if call else x for x in firsts]
            argument, model = xp.asarray(data[0]), list(data)
            closed_over[...] = data[1]
            try:
                execute(lines, model, NUMPY)
            except (IndexError, ValueError):  # new data can change a length that a line relies on
                np.testing.assert_raises((IndexError, ValueError), program, argument)
                continue
            results = program(argument)
            for _ in range(2):  # the second time, after writes that show what shares storage
                for array, expected in zip([argument, closed_over, *results], data + model):
                    compare(array, expected)
                i = rng.randrange(len(model))
                if model[i].flags.writeable and math.prod(model[i].shape):
                    results[i][...], model[i][...] = 1, 1
    except BaseException as error:
        error.add_note(
            "\n".join([f"seed {seed}", *(f"# {x.dtype}{x.shape}" for x in firsts), *lines])
        )
        raise
