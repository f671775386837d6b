"""Disk space for inputs that cannot be read at random where they lie."""

import os
import tempfile
from pathlib import Path

from ._atomic import cannot_write


class Scratch:
    """An append-only file without a name, so that even a killed run leaves nothing behind."""

    def __init__(self, folder: Path, source: Path) -> None:
        self._description = f"a working copy of {source} in {folder}"
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self.size = 0

    def append(self, data: bytes) -> None:
        unwritten = memoryview(data)
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise cannot_write(self._description, error) from error
        self.size += len(data)

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset)

    def close(self) -> None:
        self._file.close()
