"""The error that users can act on."""

import re
from importlib.util import find_spec


class InputError(ValueError):
    """A file or option cannot be used. The message is one line: the cause, then the remedy."""

    def __init__(self, message: str) -> None:
        # It may quote a damaged file.
        super().__init__(re.sub(r"(\S{400})\S+", r"\1...", " ".join(message.splitlines())))


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(f"this needs {missing[0]}; run `pip install 'rambutan-cool[{extra}]'`")
