"""Named crosses and mixed breeds. The models name only a few, but an owner may name any."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from core.breeds import Breed, breeds, split, table
from core.new_labels import NewLabel, new_label

MIX = "(mix)"  # in brackets, which no breed's id has


@dataclass(frozen=True, slots=True)
class Cross:
    id: str
    parents: tuple[Breed, ...]
    """Empty for a mixed breed of unknown parents."""
    aliases: tuple[str, ...]

    def name_in(self, language: str) -> str:
        row = table("crosses")[self.id]
        return row.get(language) or row["en"]

    def aliases_in(self, language: str) -> tuple[str, ...]:
        return self.aliases


BreedOrCross = Breed | Cross | NewLabel


@cache
def crosses() -> Mapping[str, Cross]:
    return MappingProxyType(
        {
            key: Cross(
                key, tuple(breeds()[p] for p in split(row["parents"])), split(row["aliases"])
            )
            for key, row in table("crosses").items()
        }
    )


def breed_or_cross(key: str) -> BreedOrCross | None:
    return breeds().get(key) or new_label(key) or crosses().get(key)


def short_id(one: BreedOrCross) -> str:
    """What names it in a button or an inline result. `breed_or_cross` reads it back."""
    return one.key if isinstance(one, NewLabel) else one.id
