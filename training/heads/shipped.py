"""What a shipped model makes of a user's photos, worked out from cached features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.settings import Settings
from inference.arrays import Floats, sigmoid, softmax
from inference.cascade.head_inputs import TextScoredReader
from inference.cascade.heads import Linear, blend, log_odds
from inference.model_files.checkpoints import downloads_of, verify
from inference.model_files.folder import ModelFolder, Stage
from training.data.photo_sets import Photo
from training.heads.inputs import BOTH, FIRST, StageInputs, joined
from training.heads.views import plain

PASSES: dict[str, tuple[Stage, ...]] = {"": FIRST, "second_": BOTH}
"""The stages that each pass's heads read, by the start of their names."""


@dataclass(frozen=True)
class PassScores:
    matrix: Floats
    """The heads' inputs, with a row for each photo."""
    scales: Floats
    breeds: Floats
    """The breeds' scores, as the cascade blends them."""


class ShippedModel:
    def __init__(self, folder: ModelFolder, settings: Settings) -> None:
        self.folder = folder
        read = downloads_of(folder.stages[stage] for stage in BOTH)
        verify(read, folder.manifest.backbones, settings)
        # Its own prompts spare loading a text tower.
        hints = folder.part("second_hints")
        readers = {folder.stages["second"]: TextScoredReader.read(hints)} if hints else {}
        self.inputs = StageInputs(folder.stages, settings, readers)

    def scores(self, prefix: str, photos: Sequence[Photo]) -> PassScores:
        stages = PASSES[prefix]
        inputs = self.inputs(stages, list(map(plain, photos)))
        matrix = joined(inputs)
        posed, at_home, is_home = (
            Linear.read(self.folder.part(prefix + name))(matrix)
            for name in ("breed", "home_breed", "home")
        )
        breeds = blend(posed, at_home, sigmoid(log_odds(is_home)))
        return PassScores(matrix, self.inputs.breed_scales(stages, inputs), breeds)

    def resemblance(self, photos: Sequence[Photo]) -> Floats:
        """Each breed's mean probability on these photos."""
        return np.asarray(softmax(self.scores("second_", photos).breeds).mean(0))
