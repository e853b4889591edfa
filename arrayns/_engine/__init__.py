"""Deferred values: the op table, the pending graph, compiling, caches and buffer ownership."""
