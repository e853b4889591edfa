"""The ops and their kernels: functions of JAX values, chosen by dispatch key."""

from . import sharded, unique_cpu, unique_sharded  # noqa: F401 (they register kernels)
