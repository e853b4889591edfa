"""Compiled programs on disk. Whatever goes wrong here costs a compile and nothing else."""

import contextlib
import functools
import hashlib
import os
import pickle
import platform
import stat
import tempfile
import zlib
from pathlib import Path
from typing import Any

import jax
import jaxlib
import numpy as np
from jax.experimental import serialize_executable

# Each of 256 folders keeps its newest entries, so that no write has to list the whole cache.
FOLDER_BYTES = 2 << 20

# Programs are filed by their ops' names, whose meaning is in the source that is being imported.
_SOURCES = sorted(Path(__file__).parents[1].glob("_[a-z]*/*.py*"))
_OURS = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


@functools.cache
def _root() -> Path | None:
    """Return the cache's folder, unless it is switched off or others could write to it."""
    try:
        setting = os.environ.get("ARRAYNS_CACHE_DIR")
        if setting is None:
            setting = os.path.join(
                os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "arrayns"
            )
        if not setting:
            return None
        root = Path(setting).absolute()
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = root.stat()
    except (OSError, RuntimeError):
        return None
    # Entries are machine code, so whoever can write them can run anything as this user.
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return None if os.name == "posix" and (shared or status.st_uid != os.getuid()) else root


@functools.cache
def _environment(device: Any) -> str:
    """Describe everything besides the program that decides the machine code."""
    cpu: Any = np.show_config(mode="dicts").get("SIMD Extensions")
    with contextlib.suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        cpu = [line for line in first if line.startswith(("model", "flags", "Features", "CPU "))]
    versions = (
        _OURS,
        jax.__version__,
        jaxlib.__version__,
        np.__version__,
        platform.python_version(),
    )
    hardware = (platform.machine(), cpu, os.cpu_count(), device.id, device.device_kind)
    return repr((versions, hardware, device.client.platform_version, os.environ.get("XLA_FLAGS")))


def entry_for(program: object, devices: Any) -> Path | None:
    """Return the file that belongs to the program with this `repr`."""
    root = _root()
    if root is None:
        return None
    text = repr((*map(_environment, devices), jax.config.values, program))
    digest = hashlib.sha256(text.encode()).hexdigest()
    return root / digest[:2] / digest[2:]


def load(entry: Path, devices: Any) -> Any:
    """Return the executable stored in `entry`, or None."""
    try:
        payload = zlib.decompress(entry.read_bytes())  # verifies a checksum
        if not payload.startswith(entry.name.encode()):
            return None
        code, arguments, results = pickle.loads(payload[len(entry.name) :])
        compiled = serialize_executable.deserialize_and_load(
            code, arguments, results, devices[0].client, devices
        )
    except Exception:
        return None
    with contextlib.suppress(OSError):
        os.utime(entry)
    return compiled


def store(entry: Path, compiled: Any) -> None:
    """Write `entry` whole or not at all, and drop the least recently used to make room."""
    with contextlib.suppress(Exception):
        parts = pickle.dumps(serialize_executable.serialize(compiled))
        payload = zlib.compress(entry.name.encode() + parts, 1)
        entry.parent.mkdir(mode=0o700, exist_ok=True)
        room = FOLDER_BYTES - len(payload)
        if room < 0:
            return
        for other in sorted(os.scandir(entry.parent), key=lambda e: -e.stat().st_mtime):
            room -= other.stat().st_size
            if room < 0:
                os.unlink(other)
        with tempfile.NamedTemporaryFile(dir=entry.parent, delete=False) as file:
            file.write(payload)
        os.replace(file.name, entry)
