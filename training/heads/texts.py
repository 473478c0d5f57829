"""Embeddings of words, computed in training so that serving needs no text tower."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
lazy import torch
lazy from transformers import AutoTokenizer

from core.errors import SetupError
from core.settings import Settings
from core.verdict import NotADog
from inference.arrays import Floats, unit
from inference.cascade.head_inputs import TEXT_GROUPS, TextScoredReader
from inference.cascade.heads import Linear
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import fetch
from training.heads.cache_keys import network_key
from training.heads.features import cached
lazy from inference.runtimes.modules import from_transformers

BREED_PROMPTS = ("a photo of a {}, a type of dog.", "{} dog breed", "{}")
# Half of SigLIP's own scale, so that unlikely groups keep a score that heads can use.
TEXT_LOGIT_SCALE = 60
GROUP_PROMPTS: dict[str, str] = {
    NotADog.CAT: "cat, kitten, tabby cat, persian cat, siamese cat, hairless sphynx cat, black cat",
    NotADog.WOLF_OR_FOX: (
        "wolf, gray wolf, coyote, red fox, arctic fox, jackal, dhole, african wild dog, fennec fox"
    ),
    NotADog.TOY: (
        "plush toy, stuffed toy dog, teddy bear, plastic toy, toy figurine, toy robot, rubber duck"
    ),
    "person": "person, man, woman, child, human face, selfie",
    "animal": (
        "wild animal, bird, fish, reptile, insect, bear, horse, sheep, cow, pig, monkey, rodent, "
        "rabbit, lion, hyena, deer, raccoon, weasel"
    ),
    "thing": "thing, room, street, landscape, car, meal, muffin, building, document, machine, bag",
    "dingo": "dingo",
    "breed": (
        "husky, malamute, shiba inu, spitz dog, shepherd dog, wolfdog, terrier, hound, spaniel, "
        "mastiff, chihuahua, poodle, retriever"
    ),
    "single dog": "dog, puppy, single dog, dog's face",
    "several subjects": (
        "pair of dogs, group of dogs, person holding a dog, person with their dog, "
        "litter of puppies"
    ),
}


def embed(texts: Sequence[str], backbone: Backbone, settings: Settings) -> Floats:
    """The unit embeddings of `texts`, by the text tower that goes with the backbone."""

    def compute(indexes: Sequence[int]) -> Floats:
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
        if backbone.download is None:
            raise SetupError(f"{backbone.id} has no download to take its text tower from.")
        fetch(backbone.download, settings)  # whole, since serving takes only the vision tower
        tower = from_transformers(
            backbone.architecture.replace("Vision", "Text"), backbone, settings
        )
        fetch(backbone.download, settings, "tokenizer_config.json")
        folder = fetch(backbone.download, settings, "tokenizer.json").parent
        return AutoTokenizer.from_pretrained(folder), tower

    source = f"texts {network_key(backbone, settings)}"
    return unit(cached(source, texts, compute, "Words", settings))


def embed_means(prompts: Sequence[Sequence[str]], backbone: Backbone, settings: Settings) -> Floats:
    """The unit mean embedding of each of these equally long lists of prompts."""
    embeddings = embed([prompt for each in prompts for prompt in each], backbone, settings)
    return unit(embeddings.reshape(len(prompts), -1, embeddings.shape[1]).mean(1))


def breed_prompts(names: Iterable[str]) -> list[list[str]]:
    return [[prompt.format(name) for prompt in BREED_PROMPTS] for name in names]


def text_scored_reader(backbone: Backbone, settings: Settings) -> TextScoredReader:
    words = [(g, word) for g in TEXT_GROUPS for word in GROUP_PROMPTS[g].split(", ")]
    prompts = [f"a photo of a {word}." for _, word in words]
    weight = TEXT_LOGIT_SCALE * embed(prompts, backbone, settings)
    groups = np.array([[of == group for of, _ in words] for group in TEXT_GROUPS], np.float32)
    return TextScoredReader(Linear(weight, np.zeros(len(words), np.float32)), groups)
