"""The one training loop: seeded, resumable, and keeping the best epoch by validation loss."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from core.errors import SetupError
from inference.arrays import Pixels
from inference.classic.architectures import Classifier
from inference.model_files.folder import write_whole
from training.classic.batches import Batches
from training.classic.recipes import Recipe
from training.data.photo_sets import PhotoSet
from training.progress import track
from training.record import Epoch

Trunk = Callable[[Pixels], Tensor]
"""From a batch of pixels to the input of the trained layers."""
Examples = Iterable[tuple[Tensor, Tensor]]
"""Batches of inputs, each with a mask of its photos' right breeds."""

HISTORY = TypeAdapter(list[Epoch])


class TrainingLoop:
    """Trains `classifier.trained`, saving to `checkpoint` after each epoch and resuming from it."""

    def __init__(
        self,
        recipe: Recipe,
        classifier: Classifier,
        trunk: Trunk,
        photos: PhotoSet,
        *,
        seed: int,
        checkpoint: Path,
        loss_to_beat: float = math.inf,
    ) -> None:
        self._recipe, self._trunk, self._photos = recipe, trunk, photos
        self._seed, self._checkpoint = seed, checkpoint
        self._layers, self._pretrained = classifier.trained, bool(classifier.backbones)
        self._device = next(self._layers.parameters()).device
        self._optimiser = recipe.optimiser(self._layers.parameters())
        self._best, self._loss_to_beat = self._weights(), loss_to_beat
        self.history: list[Epoch] = []
        if checkpoint.exists():
            self._resume()

    def epochs(self) -> Iterator[Epoch]:
        """Runs the epochs that remain, and leaves the best one's weights in the classifier."""
        train, valid = self._examples(training=True), self._examples(training=False)
        frozen_valid: Examples = []
        for number in range(len(self.history) + 1, self._recipe.epochs + 1):
            title = f"{self._recipe.name}, epoch {number}"
            rng = np.random.default_rng([self._seed, number])
            torch.manual_seed(int(rng.integers(2**63)))
            train_loss, train_accuracy = self._pass(train(rng, title), learn=True)
            # Every epoch validates on the same inputs, which a pretrained trunk is slow to give.
            examples = frozen_valid or valid(np.random.default_rng(0), "Validating")
            if self._pretrained:
                examples = frozen_valid = list(examples)
            valid_loss, valid_accuracy = self._pass(examples, learn=False)
            if not math.isfinite(valid_loss):
                raise SetupError(f"Training diverged in epoch {number}. Try another --seed.")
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

    def _examples(self, *, training: bool) -> Callable[[np.random.Generator, str], Examples]:
        photos = self._photos.labelled("train" if training else "valid")
        batches = Batches(
            photos,
            self._recipe.network.preprocessing,
            self._recipe.augmentation if training else None,
            self._recipe.batch_size,
        )
        right = torch.zeros(len(photos), len(self._photos.labels), dtype=torch.bool)
        column = {label.id: index for index, label in enumerate(self._photos.labels)}
        for row, photo in enumerate(photos):
            right[row, [column[breed] for breed in photo.breeds]] = True

        def examples(rng: np.random.Generator, title: str) -> Examples:
            for rows, pixels in track(batches.epoch(rng), title, len(batches)):
                yield self._trunk(pixels), right[torch.from_numpy(rows)].to(self._device)

        return examples

    def _pass(self, examples: Examples, *, learn: bool) -> tuple[float, float]:
        """The mean loss and the accuracy."""
        # Pretrained layers keep ImageNet's batch statistics, which small batches would spoil.
        self._layers.train(learn and not self._pretrained)
        totals, count = torch.zeros(2, device=self._device), 0
        for inputs, right in examples:
            with torch.set_grad_enabled(learn):
                scores = self._layers(inputs)
                losses = cross_entropy(scores, right)
            if learn:
                self._optimiser.zero_grad()
                losses.mean().backward()
                self._optimiser.step()
            hits = right.gather(1, scores.argmax(1, keepdim=True))
            totals += torch.stack([losses.detach().sum(), hits.sum()])
            count += len(right)
        loss, accuracy = (totals / count).tolist()
        return loss, accuracy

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


def cross_entropy(scores: Tensor, right: Tensor) -> Tensor:
    """Each photo's loss. A coarse label, such as any corgi, counts all of its breeds as right."""
    return scores.logsumexp(1) - scores.masked_fill(~right, -math.inf).logsumexp(1)


def _laid_out_like(parameter: nn.Parameter, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """A fused optimiser walks a parameter and its state as flat memory, whatever their strides."""
    return {
        name: torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor
        for name, tensor in state.items()
    }
