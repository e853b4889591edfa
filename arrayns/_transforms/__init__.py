"""Transforms that take and give `Array`: jit, grad, vmap and control flow."""
