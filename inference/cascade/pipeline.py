"""From photos to verdicts. Each stage runs only on the photos that need it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from PIL import Image

from core.errors import ImageFault
from core.settings import Settings
from core.verdict import Guess, Kind, Subject, Verdict
from inference.arrays import Floats
from inference.cascade.classifier import BreedScorer, ClassifiedCrop, Classifier
from inference.cascade.decoded_photo import PORTRAIT_SIDE, DecodedPhoto, decode_photo
from inference.cascade.detector import Detector
from inference.cascade.doubt import DoubtReader
from inference.cascade.faces import crop_face
from inference.cascade.familiarity import SecondOpinion
from inference.cascade.framing import Framed, Framer
from inference.cascade.heads import Linear
from inference.cascade.lookalike import LookAlike, least_face_odds
from inference.cascade.ranking import UNCALIBRATED_SURE_PROBABILITY, best_guesses
from inference.cascade.scenes import (
    DetectedSubject,
    Findings,
    as_portrait,
    find_subjects,
    is_lone_close_up,
)
from inference.model_files.folder import ModelFolder, Stage
from inference.runtimes import LoadedBackbone
from inference.threads import parallel_map


def _people(findings: Iterable[Findings]) -> dict[DetectedSubject, float]:
    """Each person, with the log-odds of a face that they need."""
    return {
        subject: least_face_odds(subject, found)
        for found in findings
        for subject in found.subjects
        if subject.kind is Kind.HUMAN
    }


class Cascade:
    # While one batch is at a stage with work for a single core, the other decodes.
    batch_size, batches_at_once = 8, 2

    def __init__(
        self,
        model: ModelFolder,
        backbones: Mapping[Stage, LoadedBackbone],
        settings: Settings,
        breed_scorer: BreedScorer | None = None,
        second_opinion: SecondOpinion | None = None,
    ) -> None:
        self.model_id = model.id
        self._backbones = backbones
        self._decoded_side = max(PORTRAIT_SIDE, breed_scorer.min_side if breed_scorer else 0)
        self._classifier = Classifier(model, backbones, settings, breed_scorer)
        self._detector = Detector(backbones["detector"]) if "detector" in backbones else None
        orientation = model.part("orientation")
        self._framer = Framer(self._classifier, Linear.read(orientation)) if orientation else None
        self._doubt = DoubtReader(model.manifest.breeds)
        self._lookalike = LookAlike(model)
        self._labels = model.manifest.breeds
        self._sure = model.threshold("sure_from", UNCALIBRATED_SURE_PROBABILITY)
        self._second_opinion = second_opinion
        if second_opinion:
            self.model_id += f"+{second_opinion.model_id[-4:]}"

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        # 1. Decode each file, at a small size.
        decoded = parallel_map(partial(decode_photo, side=self._decoded_side), photos)
        good = {place: d for place, d in enumerate(decoded) if isinstance(d, DecodedPhoto)}
        # 2. The first pass: dog, human or other; which breed; a portrait or a scene.
        wholes = self._classifier.first_pass([photo.image for photo in good.values()])
        # 3. A new frame for doubtful screenshots, panoramas and sideways photos.
        if self._framer:
            framed = self._framer(list(map(Framed, good.values(), wholes, strict=True)))
            good = {place: each.photo for place, each in zip(good, framed, strict=True)}
            wholes = [each.whole for each in framed]
        # 4. The second pass, for portraits in doubt. It may find that one is a scene after all.
        wholes = self._classifier.second_pass(wholes, skip_scenes=bool(self._detector))
        # 5. The detector, for scenes.
        findings = self._find_subjects(good, dict(zip(good, wholes, strict=True)))
        # 6. The third pass, for dogs that are still in doubt.
        findings = self._with_third_pass(findings)
        # 7. A look-alike for each person.
        lookalikes = self._lookalikes(_people(findings.values()), top)

        return [
            self._verdict(good[place], findings[place], lookalikes, top)
            if isinstance(photo, DecodedPhoto)
            else photo
            for place, photo in enumerate(decoded)
        ]

    def _find_subjects(
        self, photos: Mapping[int, DecodedPhoto], wholes: Mapping[int, ClassifiedCrop]
    ) -> dict[int, Findings]:
        scenes = [place for place, whole in wholes.items() if whole.scores.is_scene]
        # A scene with a dog gets its second pass anyway, and that may spare it the detector.
        dogs = [place for place in scenes if wholes[place].scores.kind is Kind.DOG]
        rechecked = self._classifier.second_pass([wholes[place] for place in dogs])
        wholes = {**wholes, **dict(zip(dogs, rechecked, strict=True))}
        scenes = [place for place in scenes if not is_lone_close_up(wholes[place])]

        findings = {place: as_portrait(whole) for place, whole in wholes.items()}
        if self._detector and scenes:
            images = parallel_map(lambda place: photos[place].detail(), scenes)
            found = find_subjects(
                images, [wholes[place] for place in scenes], self._detector, self._classifier
            )
            findings.update(zip(scenes, found, strict=True))
        return findings

    def _with_third_pass(self, findings: Mapping[int, Findings]) -> dict[int, Findings]:
        dogs = [s for found in findings.values() for s in found.subjects if s.kind is Kind.DOG]
        crops = self._classifier.third_pass([dog.crop for dog in dogs])
        revised = {dog: replace(dog, crop=crop) for dog, crop in zip(dogs, crops, strict=True)}
        return {
            place: replace(found, subjects=[revised.get(s, s) for s in found.subjects])
            for place, found in findings.items()
        }

    def _lookalikes(
        self, people: Mapping[DetectedSubject, float], top: int
    ) -> dict[DetectedSubject, tuple[Guess, ...]]:
        """The look-alikes of those people who show a face."""
        cropped = parallel_map(
            lambda p: p.crop.image if p.is_face else crop_face(p.crop.image), list(people)
        )
        faces = dict(zip(people, cropped, strict=True))
        outputs = self._face_outputs("face", faces)
        firsts = self._face_outputs("first", faces) if self._lookalike.reads_first_backbone else {}
        return {
            person: self._lookalike.guesses(row, firsts.get(person), top)
            for person, row in outputs.items()
            if self._lookalike.is_face(row, people[person])
        }

    def _face_outputs(
        self, stage: Stage, faces: Mapping[DetectedSubject, Image.Image]
    ) -> dict[DetectedSubject, Floats]:
        backbone = self._backbones[stage]
        # A close-up has been through the first backbone already.
        outputs = {
            person: person.crop.first_outputs
            for person, face in faces.items()
            if face is person.crop.image and backbone.spec == self._backbones["first"].spec
        }
        if unseen := [person for person in faces if person not in outputs]:
            outputs.update(zip(unseen, backbone([faces[p] for p in unseen]), strict=True))
        return outputs

    def _verdict(
        self,
        photo: DecodedPhoto,
        findings: Findings,
        lookalikes: Mapping[DetectedSubject, tuple[Guess, ...]],
        top: int,
    ) -> Verdict:
        def subject(found: DetectedSubject) -> Subject:
            box = photo.in_file(found.box)
            if found.kind is Kind.HUMAN:
                return Subject(kind=Kind.HUMAN, box=box, sure=False, breeds=lookalikes[found])
            scores = found.crop.scores
            sure = scores.reaches(self._sure) and not scores.cross
            dog = Subject(
                kind=Kind.DOG,
                box=box,
                sure=sure,
                breeds=best_guesses(self._labels, scores.breeds, top),
                doubt=None if sure else self._doubt(found.crop, found.box),
                cross=scores.cross,
            )
            opinion = self._second_opinion
            return opinion.checked(dog, found.crop.image) if opinion else dog

        answered = [s for s in findings.subjects if s.kind is Kind.DOG or s in lookalikes]
        return Verdict(
            model=self.model_id,
            subjects=tuple(map(subject, answered)),
            not_a_dog=None if answered else findings.whole.scores.not_a_dog,
        )
