"""SigLIP's embeddings of words, computed in training so that serving needs no text tower."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from core.settings import Settings
from inference.cascade.heads import Hints, Linear, unit
from inference.model_files.backbones import SIGLIP, Floats
from inference.model_files.checkpoints import checksum, fetch
from inference.model_files.folder import Label
from training.heads.features import cached

BREED_PROMPTS = ("a photo of a {}, a type of dog.", "{} dog breed", "{}")
# Half of SigLIP's own scale, so that unlikely groups keep a score that heads can use.
TEXT_LOGIT_SCALE = 60
# The first three are `NAMED_HINTS`, and the last two tell one subject from several.
HINT_PROMPTS = (
    "cat, kitten, tabby cat, persian cat, siamese cat, hairless sphynx cat, black cat",
    "wolf, gray wolf, coyote, red fox, arctic fox, jackal, dhole, african wild dog, fennec fox",
    "plush toy, stuffed toy dog, teddy bear, plastic toy, toy figurine, toy robot, rubber duck",
    "person, man, woman, child, human face, selfie",
    (
        "wild animal, bird, fish, reptile, insect, bear, horse, sheep, cow, pig, monkey, rodent, "
        "rabbit, lion, hyena, deer, raccoon, weasel"
    ),
    "thing, room, street, landscape, car, meal, muffin, building, document, machine, bag",
    "dingo",
    (
        "husky, malamute, shiba inu, spitz dog, shepherd dog, wolfdog, terrier, hound, spaniel, "
        "mastiff, chihuahua, poodle, retriever"
    ),
    "dog, puppy, single dog, dog's face",
    "pair of dogs, group of dogs, person holding a dog, person with their dog, litter of puppies",
)


def embed(texts: Sequence[str], settings: Settings) -> Floats:
    name = SIGLIP.name

    def compute(indexes: Sequence[int]) -> Floats:
        import torch

        tokenizer, tower = text_tower()
        batch = [texts[index].lower() for index in indexes]
        tokens = tokenizer(
            batch, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            embeddings: Floats = tower(tokens["input_ids"]).pooler_output.numpy()
        return embeddings

    @cache
    def text_tower() -> tuple[Callable[..., Any], Callable[..., Any]]:
        from transformers import AutoTokenizer

        from inference.runtimes.modules import pretrained

        fetch(name, settings, "tokenizer_config.json")
        tower = pretrained("SiglipTextModel", name, settings)
        return AutoTokenizer.from_pretrained(fetch(name, settings, "tokenizer.json").parent), tower

    return unit(cached(f"texts {checksum(name, settings)}", texts, compute, "Words", settings))


def breed_texts(labels: Sequence[Label], settings: Settings) -> Floats:
    prompts = [prompt.format(label.name) for label in labels for prompt in BREED_PROMPTS]
    return unit(embed(prompts, settings).reshape(len(labels), len(BREED_PROMPTS), -1).mean(1))


def text_hints(settings: Settings) -> Hints:
    words = [(row, word) for row, line in enumerate(HINT_PROMPTS) for word in line.split(", ")]
    weight = TEXT_LOGIT_SCALE * embed([f"a photo of a {word}." for _, word in words], settings)
    groups = np.eye(len(HINT_PROMPTS), dtype=np.float32)[:, [row for row, _ in words]]
    return Hints(Linear(weight, np.zeros(len(words), np.float32)), groups)
