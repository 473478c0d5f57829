"""Keeps a model that knows few breeds from being sure of a dog that is none of them.

Its probabilities add up to 1 whatever it is shown, so it calls a Boxer a pit bull at 99% if that is
the nearest that it knows. A shipped model knows every breed, and is asked for a second opinion.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from core.breed_names import match_name
from core.breeds import breeds
from core.verdict import Doubt, Subject
from inference.arrays import Floats
from inference.cascade.classifier import Classifier
from inference.model_files.catalogue import SHIPPED
from inference.model_files.folder import Label, ModelFolder, Stage, read_model

# The shipped model's probability for the answer, from which the answer may be sure.
SURE_SUPPORT = 0.8
# Its probability for all of the model's labels together, below which the dog is unfamiliar.
FAMILIAR_SUPPORT = 0.25
PASSES: tuple[Stage, ...] = ("first", "second")


def knows_every_breed(labels: Iterable[Label]) -> bool:
    return breeds().keys() <= {label.id for label in labels}


def judge_for(model_stages: Iterable[str]) -> ModelFolder:
    """The shipped `default` if these backbones' ids include its own, or else the small one."""
    default = read_model(SHIPPED / "default")
    shares_backbones = {default.stages[stage].id for stage in PASSES} <= set(model_stages)
    return default if shares_backbones else read_model(SHIPPED / "densenet")


def judge_of(model: ModelFolder) -> ModelFolder | None:
    """The shipped model, cut down to its two passes, that this one needs a second opinion from."""
    if knows_every_breed(model.manifest.breeds):
        return None
    judge = judge_for(backbone.id for backbone in model.stages.values())
    return replace(judge, stages={stage: judge.stages[stage] for stage in PASSES})


def _stands_for(label: Label) -> Sequence[str]:
    if label.id in breeds():
        return [label.id]
    if label.resembles:
        return label.resembles
    match = match_name(label.name)  # older folders may have a label such as "Corgi"
    return [one.id for one in match.candidates] if match else []


class Familiarity:
    """Weighs a dog's answer against a shipped model's probabilities for `shipped_labels`."""

    def __init__(self, labels: Sequence[Label], shipped_labels: Sequence[Label]) -> None:
        ids = [label.id for label in shipped_labels]
        self._columns = {label.id: np.isin(ids, _stands_for(label)) for label in labels}
        self._known = np.any(list(self._columns.values()), axis=0)

    def checked(self, dog: Subject, shipped: Floats) -> Subject:
        columns = self._columns[dog.breeds[0].id]
        if shipped[columns].sum() >= SURE_SUPPORT:
            return dog
        # Where nothing says what a label looks like, the dog may well look like it.
        is_unfamiliar = columns.any() and shipped[self._known].sum() < FAMILIAR_SUPPORT
        doubt = Doubt.UNFAMILIAR if is_unfamiliar and not dog.cross else dog.doubt
        return dog.model_copy(update={"sure": False, "doubt": doubt})


class SecondOpinion:
    def __init__(self, model: ModelFolder, judge: ModelFolder, classifier: Classifier) -> None:
        self.model_id = judge.id
        self._classifier = classifier
        self._familiarity = Familiarity(model.manifest.breeds, judge.manifest.breeds)

    def checked(self, dog: Subject, image: Image.Image) -> Subject:
        (crop,) = self._classifier.second_pass(self._classifier.first_pass([image]))
        return self._familiarity.checked(dog, crop.scores.breeds)
