"""The error that users can act on."""


class InputError(ValueError):
    """A file or option cannot be used. The message is one line: the cause, then the remedy."""
