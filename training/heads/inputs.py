"""What the heads of a model's stages read of training pictures."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.settings import Settings
from inference.arrays import Floats
from inference.cascade.head_inputs import HeadInputs, ImageNetReader, InputReader
from inference.model_files.backbones import Backbone
from inference.model_files.folder import Stage
from training.heads import texts
from training.heads.features import Features, View

FIRST: tuple[Stage, ...] = ("first",)
BOTH: tuple[Stage, ...] = ("first", "second")
# How much more a breed head leans on a text-scored backbone than on an ImageNet one.
TEXT_SCORED_SCALE = 2


def joined(inputs: Sequence[HeadInputs]) -> Floats:
    return np.hstack([each.matrix() for each in inputs])


class StageInputs:
    def __init__(
        self,
        stages: Mapping[Stage, Backbone],
        settings: Settings,
        readers: Mapping[Backbone, InputReader] | None = None,
    ) -> None:
        self.stages = stages
        self.settings = settings
        self.features = Features(settings)
        self._readers = dict(readers or {})

    def reader(self, stage: Stage) -> InputReader:
        backbone = self.stages[stage]
        if backbone not in self._readers:
            make = texts.text_scored_reader if self.has_texts(stage) else ImageNetReader.of
            self._readers[backbone] = make(backbone, self.settings)
        return self._readers[backbone]

    def __call__(self, stages: Sequence[Stage], views: Sequence[View]) -> list[HeadInputs]:
        return [self.reader(stage)(self.features(self.stages[stage], views)) for stage in stages]

    def breed_scales(self, stages: Sequence[Stage], inputs: Sequence[HeadInputs]) -> Floats:
        """How much a breed head leans on each column. The group scores say nothing of the breed."""
        scales = [
            ~each.score_columns * (TEXT_SCORED_SCALE if self.has_texts(stage) else 1)
            for stage, each in zip(stages, inputs, strict=True)
        ]
        return np.hstack(scales).astype(np.float32)

    def text_weights(
        self,
        stages: Sequence[Stage],
        inputs: Sequence[HeadInputs],
        prompts: Sequence[Sequence[str]],
    ) -> Floats:
        """Weights that give the cosine with each list of prompts, where a stage knows words."""
        blocks = []
        for stage, each in zip(stages, inputs, strict=True):
            block = np.zeros((len(prompts), len(each.score_columns)), np.float32)
            if self.has_texts(stage):
                embedded = texts.embed_means(prompts, self.stages[stage], self.settings)
                block[:, ~each.score_columns] = embedded
            blocks.append(block)
        return np.hstack(blocks)

    def has_texts(self, stage: Stage) -> bool:
        return self.stages[stage].outputs == "text-scored"
