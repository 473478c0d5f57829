"""Named crosses and mixed breeds. The models name only a few, but an owner may name any."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from core.breeds import Breed, breeds, split, table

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


BreedOrCross = Breed | Cross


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
    return breeds().get(key) or crosses().get(key)
