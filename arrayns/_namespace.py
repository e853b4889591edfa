"""Namespaces that pickle, since fitted models keep a reference to theirs."""

import importlib
import sys
from types import ModuleType
from typing import Any


class _Namespace(ModuleType):
    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


def make_picklable(*names: str) -> None:
    for name in names:
        sys.modules[name].__class__ = _Namespace
