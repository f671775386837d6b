"""Choosing where torch runs, and with what settings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..errors import InputError


@contextmanager
def running_on(name: str, threads: int = 1) -> Iterator[torch.device]:
    """The device `cpu`, `cuda` or `cuda:N`. Torch's settings are restored afterwards.

    One thread suits work that tiles already share out among the cores.
    """
    match = re.fullmatch(r"cpu|cuda(?::(0|[1-9][0-9]*))?", name.lower())
    if not match:
        raise InputError(f"{name!r} is not a device; use cpu, cuda, or cuda:N for the Nth GPU")
    if match[0] != "cpu" and int(match[1] or 0) >= (gpus := torch.cuda.device_count()):
        raise InputError(
            f"there is no device {name}: torch {torch.__version__} sees {gpus} GPUs; "
            "use --device cpu, or install a CUDA build of torch on a machine with a GPU"
        )
    earlier = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield torch.device(match[0])
    finally:
        torch.set_num_threads(earlier)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Older releases of torch have no public way to ask.
    return hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get(
        "avx512_bf16", False
    )
