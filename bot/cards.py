"""What goes on each picture that has breed photos. These run in the drawing thread."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

from bot.breed_photos import BreedPhotos
from bot.drawing.boxes import with_boxes
from bot.drawing.tiles import Tile, draw_tiles
from bot.wording import answers, games
from bot.wording.breeds import name
from bot.wording.language import Language
from core.breeds import Breed, breeds
from core.images import decode
from core.verdict import Kind, Subject, Verdict

_PHOTO_SIDE = 450


class CardStyle(NamedTuple):
    language: Language
    breed_photos: BreedPhotos
    signature: str
    """The bot's @name."""

    def tile(self, breed_id: str, label: str = "") -> Tile:
        photo = self.breed_photos.read(breed_id)
        return Tile(photo.image, label, photo.credit) if photo else Tile(None, label)


def lookalike(style: CardStyle, person: Subject, photo: bytes) -> bytes | None:
    twin = style.tile(person.breeds[0].id)
    if twin.image is None:
        return None
    row = [Tile(decode(photo, _PHOTO_SIDE), box=person.box), twin]
    footer = f"{style.language.label('Find your dog look-alike')}: {style.signature}"
    return draw_tiles([row], columns=2, title=name(style.language, person.breeds[0]), footer=footer)


def candidates(style: CardStyle, dog: Subject, photo: bytes) -> bytes:
    language, guesses = style.language, answers.candidates(dog)
    own = Tile(decode(photo, _PHOTO_SIDE), language.label("Your photo"), box=dog.box)
    tiles = [own, *(style.tile(guess.id, name(language, guess)) for guess in guesses)]
    return draw_tiles([tiles[:-2], tiles[-2:]], columns=2, footer=style.signature)


def group(style: CardStyle, verdict: Verdict, photo: bytes) -> bytes:
    """The photo with its subjects numbered, above each number's breed."""
    ordered, language = answers.left_to_right(verdict), style.language
    tiles = [
        style.tile(one.breeds[0].id, f"{number}. {answers.subject_label(language, one)}")
        for number, one in enumerate(ordered, 1)
    ]
    # Without its title, a breed's name under a person would read as an insult.
    only_people = all(one.kind is Kind.HUMAN for one in ordered)
    title = (
        language.label("Dog look-alikes") if only_people else language.label("Dogs and look-alikes")
    )
    return draw_tiles(
        list(batched(tiles, 2 if len(tiles) == 4 else 3, strict=False)),
        columns=3,
        title=title,
        above=with_boxes(photo, [one.box for one in ordered]),
        footer=style.signature,
    )


def collection(style: CardStyle, count: int, newest: Sequence[Breed]) -> bytes:
    tiles = [style.tile(breed.id, breed.name_in(style.language.code)) for breed in newest]
    return draw_tiles(
        list(batched(tiles, 3, strict=False)),
        columns=3,
        title=games.collection_title(style.language, count),
        progress=count / len(breeds()),
        footer=style.signature,
    )


def question(style: CardStyle, breed: Breed) -> bytes | None:
    tile = style.tile(breed.id)
    return draw_tiles([[tile]], columns=1, footer=style.signature) if tile.image else None
