"""The special words of a photo's `set`, `group` and `source`. docs/training.md lists them."""

from dataclasses import dataclass

UDACITY_SET = "seed133"
"""A set of this name is ranked among the 133 Udacity breeds alone, as published results are."""
POOLED_SETS = ((UDACITY_SET, "common"), ("people", "others"))
"""Where both of a pair are present, they are also measured together."""
EVERYDAY_SETS = ("pets", "shelter", "outings", "amateur", "crosses")
"""Photos as people take them, rather than posed ones."""
HOME_SET = "shelter"
"""Dogs of the breeds and mixes that people really keep, with no label."""
CROSSES_SET = "crosses"
"""Crossbreeds. A photo's breeds are the parents, and the cross itself if it is a breed of ours."""
FAMILIAR_BREEDS = "familiar-breeds.txt"
"""A file beside an index.csv. Any breed that it does not list is obscure."""


@dataclass(frozen=True)
class Traits:
    """What is known of a photo besides its kind and its breeds."""

    individual: str = ""
    """Which dog or person it shows, where there are several photos of each."""
    ethnic_group: str = ""
    is_scene: bool = False
    is_wild_canid: bool = False
    is_everyday: bool = False


def traits_of(set_name: str, group: str, source: str) -> Traits:
    return Traits(
        individual=group if set_name.startswith("same-") else "",
        ethnic_group=group if source == "fairface" else "",
        is_scene=group == "scene" or set_name == "scenes",
        is_wild_canid=group == "wild-canid",
        is_everyday=set_name in EVERYDAY_SETS,
    )
