"""How common each breed is among the dogs that people keep, in America and in Europe."""

from collections.abc import Sequence

import numpy as np

from core.breeds import breeds
from inference.arrays import Floats
from inference.model_files.folder import Label

# A breed's share falls with its rank as (rank + offset) ** -power.
RANK_OFFSET, RANK_POWER = 6, 1.7
UNRANKED = 220
NEW_BREED_RANK = 30  # whoever adds a breed expects to see it
# The American Kennel Club counts pedigrees, so it misses or understates these. Model-written.
US_RANKS_AS_KEPT = {
    "american-pit-bull-terrier": 2,
    "chihuahua": 3,
    "shih-tzu": 10,
    "jack-russell-terrier": 18,
    "labradoodle": 20,
    "border-collie": 22,
    "australian-cattle-dog": 25,
    "american-bulldog": 30,
    "american-staffordshire-terrier": 35,
    "cockapoo": 40,
    "rat-terrier": 45,
    "miniature-pinscher": 45,
    "great-pyrenees": 45,
    "american-bully": 50,
    "greyhound": 60,
    "catahoula-leopard-dog": 80,
}


def log_commonness(labels: Sequence[Label]) -> Floats:
    """The logarithm of how many times commoner each breed is than one with no rank anywhere."""

    def ranks(label: Label) -> tuple[int, int]:
        if (breed := breeds().get(label.id)) is None:
            return NEW_BREED_RANK, NEW_BREED_RANK
        american = US_RANKS_AS_KEPT.get(breed.id, breed.us_popularity_rank)
        return american or UNRANKED, breed.european_popularity_rank or UNRANKED

    offset_ranks = np.array([ranks(label) for label in labels]) + RANK_OFFSET
    shares = ((UNRANKED + RANK_OFFSET) / offset_ranks) ** RANK_POWER
    return np.array(np.log(shares.mean(1)), np.float32)
