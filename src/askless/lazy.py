"""A package's public names, loaded on first use."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def loader(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a `__getattr__` for `package`. `homes` gives the module that defines each name.

    Modules are named from `askless` down. A name that is its own home is that module itself.
    """

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(f"askless.{homes[name]}")
        return module if homes[name] == name else getattr(module, name)

    return load
