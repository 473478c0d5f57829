"""The one training loop: seeded, resumable, and keeping the best epoch by validation loss."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from core.errors import SetupError
from inference.classic.architectures import Classifier
from inference.model_files.folder import write_whole
from training.classic.loaders import Batches, Example
from training.classic.recipes import Recipe
from training.progress import track
from training.record import Epoch

WARM_UP_SHARE = 0.03
HISTORY = TypeAdapter(list[Epoch])


class TrainingLoop:
    """Trains `classifier.trained`, saving to `checkpoint` after each epoch and resuming from it."""

    def __init__(
        self,
        recipe: Recipe,
        classifier: Classifier,
        train: Batches,
        valid: Batches,
        *,
        seed: int,
        checkpoint: Path,
        loss_to_beat: float = math.inf,
    ) -> None:
        self._recipe, self._train, self._valid = recipe, train, valid
        self._seed, self._checkpoint = seed, checkpoint
        self._layers, self._pretrained = classifier.trained, bool(classifier.backbones)
        self._device = next(self._layers.parameters()).device
        self._optimiser = recipe.optimiser(self._layers.parameters(), lr=recipe.learning_rate)
        self._log_counts = log_counts(train.right).to(self._device)
        self._best, self._loss_to_beat = self._weights(), loss_to_beat
        self.history: list[Epoch] = []
        if checkpoint.exists():
            self._resume()

    def epochs(self) -> Iterator[Epoch]:
        """Runs the epochs that remain, and leaves the best one's weights in the classifier."""
        for number in range(len(self.history) + 1, self._recipe.epochs + 1):
            title = f"{self._recipe.name}, epoch {number}"
            rng = np.random.default_rng([self._seed, number])
            torch.manual_seed(int(rng.integers(2**63)))
            train_loss, train_accuracy = self._pass(
                track(self._train, title, len(self._train)), learn=True
            )
            examples = track(self._valid, "Validating", len(self._valid))
            valid_loss, valid_accuracy = self._pass(examples, learn=False)
            if not math.isfinite(valid_loss):
                raise SetupError(f"Training diverged in epoch {number}. Lower --learning-rate.")
            if valid_loss < min([self._loss_to_beat, *(e.valid_loss for e in self.history)]):
                self._best = self._weights()
            self.history.append(
                Epoch(
                    recipe=self._recipe.name,
                    train_loss=train_loss,
                    train_accuracy=train_accuracy,
                    valid_loss=valid_loss,
                    valid_accuracy=valid_accuracy,
                )
            )
            self._save()
            yield self.history[-1]
        self._layers.load_state_dict(self._best)

    def _weights(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self._layers.state_dict().items()}

    def _pass(self, examples: Iterable[Example], *, learn: bool) -> tuple[float, float]:
        """The mean loss and the accuracy."""
        # Pretrained layers keep ImageNet's batch statistics, which small batches would spoil.
        self._layers.train(learn and not self._pretrained)
        totals, count = torch.zeros(2, device=self._device), 0
        steps = len(self._train)
        for step, (inputs, right) in enumerate(examples, len(self.history) * steps):
            with torch.set_grad_enabled(learn):
                scores = self._layers(inputs)
                losses = cross_entropy(scores, right)
            if learn:
                self._step(scores, right, (step + 0.5) / (self._recipe.epochs * steps))
            hits = right.gather(1, scores.argmax(1, keepdim=True))
            totals += torch.stack([losses.detach().sum(), hits.sum()])
            count += len(right)
        loss, accuracy = (totals / count).tolist()
        return loss, accuracy

    def _step(self, scores: Tensor, right: Tensor, progress: float) -> None:
        for group in self._optimiser.param_groups:
            group["lr"] = self._recipe.learning_rate * schedule(progress)
        # With the counts added here, the layers need not learn to favour breeds with many photos.
        adjusted, smoothing = scores + self._log_counts, self._recipe.label_smoothing
        loss = (1 - smoothing) * cross_entropy(adjusted, right).mean()
        loss -= smoothing * adjusted.log_softmax(1).mean()
        self._optimiser.zero_grad()
        loss.backward()
        if largest := self._recipe.largest_gradient:
            nn.utils.clip_grad_norm_(self._layers.parameters(), largest)
        self._optimiser.step()

    def _save(self) -> None:
        parts = {"last": self._layers.state_dict(), "best": self._best}
        parts |= {str(i): state for i, state in self._optimiser.state_dict()["state"].items()}
        tensors = {
            f"{part}/{name}": tensor.contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        metadata = {"history": HISTORY.dump_json(self.history).decode()}
        write_whole(self._checkpoint, save(tensors, metadata))

    def _resume(self) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            with safe_open(self._checkpoint, "pt") as file:
                self.history = HISTORY.validate_json(file.metadata()["history"])
                for key in file.keys():  # noqa: SIM118, it is no mapping
                    part, name = key.split("/")
                    parts[part][name] = file.get_tensor(key)
        except SafetensorError as error:
            raise SetupError(f"{self._checkpoint} is damaged. Delete it to start again.") from error
        self._layers.load_state_dict(parts.pop("last"))
        self._best = parts.pop("best")
        state = {
            int(index): _laid_out_like(list(self._layers.parameters())[int(index)], named)
            for index, named in parts.items()
        }
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})


def schedule(progress: float) -> float:
    """The share of the learning rate. At a constant rate, the last few batches sway the result."""
    return min(progress / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * progress)) / 2


def log_counts(right: Tensor) -> Tensor:
    """Of each breed's photos. A coarse label is shared among its breeds."""
    return (right / right.sum(1, keepdim=True)).sum(0).clamp(1).log()


def cross_entropy(scores: Tensor, right: Tensor) -> Tensor:
    """Each photo's loss. A coarse label, such as any corgi, counts all of its breeds as right."""
    return scores.logsumexp(1) - scores.masked_fill(~right, -math.inf).logsumexp(1)


def _laid_out_like(parameter: nn.Parameter, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """A fused optimiser walks a parameter and its state as flat memory, whatever their strides."""
    return {
        name: torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor
        for name, tensor in state.items()
    }
