"""Which engine runs on which device."""

import re

ENGINES = ("auto", "numba", "torch")


def _cuda_cards() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def choose_engine(engine: str, device: str, gpu_pays: bool) -> tuple[str, str]:
    """Resolve `auto`. Torch is imported only if a card is asked for, or `gpu_pays` says that one would help."""
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(ENGINES)}, not {engine!r}")
    device = str(device)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise ValueError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")
    if device == "auto":
        wanted = engine == "torch" or (engine == "auto" and gpu_pays)
        device = "cuda" if wanted and _cuda_cards() else "cpu"
    if device == "cpu":
        return "torch" if engine == "torch" else "numba", device
    if engine == "numba":
        raise ValueError(f"the numba engine runs on the CPU only; use engine 'torch' for device {device!r}")
    if int(device.partition(":")[2] or 0) >= (cards := _cuda_cards()):
        raise RuntimeError(
            f"device is {device!r}, but torch finds {cards or 'no'} CUDA card(s). Use device 'cpu' or 'auto', "
            "or check the driver, CUDA_VISIBLE_DEVICES, and that torch is a CUDA build."
        )
    return "torch", device
