"""What recognition says about one photo."""

from enum import StrEnum

from pydantic import BaseModel

MAX_SUBJECTS = 6

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright photo."""

WHOLE_PHOTO: Box = (0.0, 0.0, 1.0, 1.0)


class Kind(StrEnum):
    DOG = "dog"
    HUMAN = "human"
    OTHER = "other"


class NotADog(StrEnum):
    """What a photo of kind `other` plainly shows."""

    CAT = "cat"
    WOLF_OR_FOX = "wolf-or-fox"
    TOY = "toy"


class Doubt(StrEnum):
    """Why a dog's breed is not sure."""

    RELATIVES = "relatives"
    """The first two breeds are of one family, and the dog is most likely of that family."""
    MIX = "mix"
    """The dog is plain to see, and no breed fits it well."""
    POOR_PHOTO = "poor-photo"
    """The dog is small, dark, blurred or turned away."""
    UNFAMILIAR = "unfamiliar"
    """The model knows only some breeds, and the dog looks like none of them."""


class Guess(BaseModel, frozen=True):
    """A breed with its probability or, for a human, its share of the resemblance."""

    id: str
    name: str
    probability: float


class Subject(BaseModel, frozen=True):
    """One dog or person. `breeds` is best first; a person's are look-alikes and never `sure`."""

    kind: Kind
    box: Box
    sure: bool
    breeds: tuple[Guess, ...]
    doubt: Doubt | None = None
    """For a dog that is not `sure`, unless the model cannot tell why."""
    cross: str | None = None
    """The id of a named cross, such as goldendoodle, that fits better than any breed."""


class Verdict(BaseModel, frozen=True):
    """What one photo shows. The first subject is the main one, and a dog outranks a human."""

    model: str
    subjects: tuple[Subject, ...] = ()
    not_a_dog: NotADog | None = None

    @property
    def kind(self) -> Kind:
        return self.subjects[0].kind if self.subjects else Kind.OTHER

    @property
    def sure(self) -> bool:
        return bool(self.subjects) and self.subjects[0].sure

    @property
    def breeds(self) -> tuple[Guess, ...]:
        return self.subjects[0].breeds if self.subjects else ()
