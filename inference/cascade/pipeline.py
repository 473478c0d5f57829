"""From photos to verdicts, spending on each only what it needs."""

from collections.abc import Sequence
from functools import partial

from core.errors import ImageFault
from core.verdict import Guess, Kind, Subject, Verdict
from inference import threads
from inference.cascade.boxes import within
from inference.cascade.classifier import ClassifiedCrop, TwoPassClassifier
from inference.cascade.decoded_photo import PORTRAIT_SIDE, DecodedPhoto, decode_photo
from inference.cascade.faces import crop_face
from inference.cascade.lookalike import LookAlike
from inference.cascade.ranking import UNCALIBRATED_SURE, best_guesses
from inference.cascade.scenes import DetectedSubject, find_subjects, whole_subject
from inference.model_files.folder import ModelFolder


class Cascade:
    def __init__(
        self, model: ModelFolder, classifier: TwoPassClassifier, model_id: str, batch_size: int
    ) -> None:
        self.model_id = model_id
        self.batch_size = batch_size
        self._classifier = classifier
        self._labels = model.manifest.breeds
        self._sure_from = float(model.tensors.get("breed.sure_from", UNCALIBRATED_SURE))
        network = model.manifest.network
        self._side = max(PORTRAIT_SIDE, network.preprocessing.resize if network else 0)
        self._lookalike = LookAlike(model)
        self._first_pass = model.stages["first"]

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        opened = threads.parallel_map(partial(decode_photo, side=self._side), photos)
        verdicts = iter(self._verdicts([p for p in opened if isinstance(p, DecodedPhoto)], top))
        return [next(verdicts) if isinstance(p, DecodedPhoto) else p for p in opened]

    def _verdicts(self, pictures: Sequence[DecodedPhoto], top: int) -> list[Verdict]:
        looks = self._classifier.first_pass([picture.image for picture in pictures])
        self._classifier.second_pass([look for look in looks if not look.opinion.is_scene])
        sightings = self._sightings(pictures, looks)
        people = [s for seen in sightings for s in seen if s.kind is Kind.HUMAN]
        lookalikes = iter(self._lookalikes(people, top))

        def subject(picture: DecodedPhoto, sighting: DetectedSubject) -> Subject:
            box = within(picture.area, sighting.box)
            if sighting.kind is Kind.HUMAN:
                return Subject(kind=Kind.HUMAN, box=box, sure=False, breeds=next(lookalikes))
            probabilities = sighting.look.opinion.breeds
            sure = bool(probabilities.max() >= self._sure_from)
            return Subject(
                kind=Kind.DOG,
                box=box,
                sure=sure,
                breeds=best_guesses(self._labels, probabilities, top),
            )

        return [
            Verdict(
                model=self.model_id,
                subjects=tuple(subject(picture, sighting) for sighting in seen),
                not_a_dog=None if seen else look.opinion.not_a_dog,
            )
            for picture, look, seen in zip(pictures, looks, sightings, strict=True)
        ]

    def _sightings(
        self, pictures: Sequence[DecodedPhoto], looks: Sequence[ClassifiedCrop]
    ) -> list[list[DetectedSubject]]:
        sightings = [whole_subject(look) for look in looks]
        if scenes := [index for index, look in enumerate(looks) if look.opinion.is_scene]:
            images = threads.parallel_map(lambda index: pictures[index].detail(), scenes)
            found = find_subjects(images, [looks[index] for index in scenes], self._classifier)
            for index, subjects in zip(scenes, found, strict=True):
                sightings[index] = subjects
        return sightings

    def _lookalikes(self, people: Sequence[DetectedSubject], top: int) -> list[tuple[Guess, ...]]:
        if not people:
            return []
        heads = threads.parallel_map(
            lambda p: p.look.image if p.framed else crop_face(p.look.image), people
        )
        if self._lookalike.backbone is not self._first_pass:
            features = list(self._classifier.run(self._lookalike.backbone, heads))
        else:  # a close-up has been through that backbone already
            pairs = list(zip(people, heads, strict=True))
            fresh = iter(
                self._classifier.first_pass([h for p, h in pairs if h is not p.look.image])
            )
            features = [(p.look if h is p.look.image else next(fresh)).features for p, h in pairs]
        return [self._lookalike.guesses(row, top) for row in features]
