"""The error that users can act on."""

from importlib.util import find_spec


class InputError(ValueError):
    """A file or option cannot be used. The message is one line: the cause, then the remedy."""


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(f"this needs {missing[0]}; run `pip install 'rambutan-cool[{extra}]'`")
