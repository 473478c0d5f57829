"""Names a few crosses by text scores alone: the cross's name must fit better than any breed's."""

import numpy as np

from core.breeds import breeds
from inference.cascade.heads import Linear
from inference.model_files.folder import Tensors
from training.heads import texts
from training.heads.inputs import StageInputs
from training.heads.prompted import SCALE

# Each with the lead that it needs to be given to under 1 in 300 purebred pets.
MARGINS = {"goldendoodle": 0, "puggle": 1, "pomsky": 1, "cavachon": 1}
# These could not be told reliably. They only keep their dogs from getting another cross's name.
UNRELIABLE = ("cavapoo", "maltipoo", "bernedoodle", "schnoodle")


def cross_head(inputs: StageInputs) -> Tensors:
    names = [*MARGINS, *UNRELIABLE, *(breed.name for breed in breeds().values())]
    prompts = texts.breed_prompts(names)
    weight = SCALE * texts.embed_means(prompts, inputs.stages["second"], inputs.settings)
    bias = np.zeros(len(names), np.float32)
    bias[: len(MARGINS)] -= list(MARGINS.values())
    bias[len(MARGINS) : len(MARGINS) + len(UNRELIABLE)] -= max(MARGINS.values())
    ids = np.frombuffer(" ".join(MARGINS).encode(), np.uint8)
    return Linear(weight, bias).tensors("second_cross") | {"second_cross.ids": ids}
