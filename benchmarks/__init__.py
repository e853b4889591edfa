"""Timings of arrayns beside NumPy, PyTorch and jax.numpy. Run `python -m benchmarks`."""
