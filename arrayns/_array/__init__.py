"""`Array`: storage and views, indexing, promotion, truthiness and interop."""

from .array import Array

__all__ = ["Array"]
