"""torch is an extra, since serving our own models on a CPU does not need it."""

from importlib.util import find_spec

from core.errors import SetupError

TORCH_ADVICE = "In dogbot's checkout, run `make install EXTRAS=torch`, or pip install '.[torch]'"


def has_torch() -> bool:
    return all(map(find_spec, ("torch", "torchvision", "timm", "transformers")))


def require_torch(what: str) -> None:
    if not has_torch():
        raise SetupError(f"{what} needs torch. {TORCH_ADVICE}.")
