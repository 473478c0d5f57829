"""From photos to verdicts. Each stage runs only on the photos that need it."""

from collections.abc import Mapping, Sequence
from functools import partial

from core.errors import ImageFault
from core.settings import Settings
from core.verdict import Guess, Kind, Subject, Verdict
from inference.cascade.boxes import within
from inference.cascade.classifier import BreedScorer, ClassifiedCrop, TwoPassClassifier
from inference.cascade.decoded_photo import PORTRAIT_SIDE, DecodedPhoto, decode_photo
from inference.cascade.detector import Detector
from inference.cascade.faces import crop_face
from inference.cascade.lookalike import LookAlike
from inference.cascade.ranking import UNCALIBRATED_SURE_PROBABILITY, best_guesses
from inference.cascade.scenes import DetectedSubject, Findings, as_portrait, find_subjects
from inference.model_files.folder import ModelFolder, Stage
from inference.runtimes import LoadedBackbone
from inference.threads import parallel_map


class Cascade:
    def __init__(
        self,
        model: ModelFolder,
        backbones: Mapping[Stage, LoadedBackbone],
        settings: Settings,
        batch_size: int,
        breed_scorer: BreedScorer | None = None,
    ) -> None:
        self.model_id = model.id
        self.batch_size = batch_size
        self._backbones = backbones
        self._decoded_side = max(PORTRAIT_SIDE, breed_scorer.min_side if breed_scorer else 0)
        self._classifier = TwoPassClassifier(model, backbones, settings, breed_scorer)
        self._detector = Detector(backbones["detector"]) if "detector" in backbones else None
        self._lookalike = LookAlike(model)
        self._labels = model.manifest.breeds
        self._sure_probability = float(
            model.tensors.get("breed.sure_from", UNCALIBRATED_SURE_PROBABILITY)
        )

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        # 1. Decode each file, at a small size.
        decoded = parallel_map(partial(decode_photo, side=self._decoded_side), photos)
        good = {place: d for place, d in enumerate(decoded) if isinstance(d, DecodedPhoto)}
        # 2. The first pass: dog, human or other; which breed; a portrait or a scene.
        wholes = self._classifier.first_pass([photo.image for photo in good.values()])
        # 3. The second pass, for portraits in doubt. It may find that one is a scene after all.
        wholes = self._classifier.second_pass(wholes, skip_scenes=True)
        # 4. The detector, for scenes.
        findings = self._find_subjects(good, dict(zip(good, wholes, strict=True)))
        # 5. A look-alike for each person.
        people = [s for found in findings.values() for s in found.subjects if s.kind is Kind.HUMAN]
        lookalikes = self._lookalikes(people, top)

        return [
            self._verdict(photo, findings[place], lookalikes, top)
            if isinstance(photo, DecodedPhoto)
            else photo
            for place, photo in enumerate(decoded)
        ]

    def _find_subjects(
        self, photos: Mapping[int, DecodedPhoto], wholes: Mapping[int, ClassifiedCrop]
    ) -> dict[int, Findings]:
        findings = {place: as_portrait(whole) for place, whole in wholes.items()}
        scenes = [place for place, whole in wholes.items() if whole.scores.is_scene]
        if self._detector and scenes:
            images = parallel_map(lambda place: photos[place].detail(), scenes)
            found = find_subjects(
                images, [wholes[place] for place in scenes], self._detector, self._classifier
            )
            findings.update(zip(scenes, found, strict=True))
        return findings

    def _lookalikes(
        self, people: Sequence[DetectedSubject], top: int
    ) -> dict[DetectedSubject, tuple[Guess, ...]]:
        backbone = self._backbones["face"]
        cropped = parallel_map(
            lambda p: p.crop.image if p.is_face else crop_face(p.crop.image), people
        )
        faces = dict(zip(people, cropped, strict=True))
        # Where the first pass has the same backbone, a close-up has been through it already.
        outputs = {
            person: person.crop.first_outputs
            for person, face in faces.items()
            if face is person.crop.image and backbone is self._backbones["first"]
        }
        if unseen := [person for person in people if person not in outputs]:
            outputs.update(zip(unseen, backbone([faces[p] for p in unseen]), strict=True))
        return {person: self._lookalike.guesses(row, top) for person, row in outputs.items()}

    def _verdict(
        self,
        photo: DecodedPhoto,
        findings: Findings,
        lookalikes: Mapping[DetectedSubject, tuple[Guess, ...]],
        top: int,
    ) -> Verdict:
        def subject(found: DetectedSubject) -> Subject:
            box = within(photo.area, found.box)
            if found.kind is Kind.HUMAN:
                return Subject(kind=Kind.HUMAN, box=box, sure=False, breeds=lookalikes[found])
            probabilities = found.crop.scores.breeds
            sure = bool(probabilities.max() >= self._sure_probability)
            breeds = best_guesses(self._labels, probabilities, top)
            return Subject(kind=Kind.DOG, box=box, sure=sure, breeds=breeds)

        return Verdict(
            model=self.model_id,
            subjects=tuple(map(subject, findings.subjects)),
            not_a_dog=None if findings.subjects else findings.whole.scores.not_a_dog,
        )
