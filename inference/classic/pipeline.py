"""The classic pipeline: an ImageNet dog check, a Haar face check, then DenseNet-121.

Every speed ratio is measured against this, so it stays stock: eager fp32, one photo at a time.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision import models
from torchvision.transforms import functional

from core.errors import BadImageError, ImageFault
from core.images import decode
from core.settings import Settings
from core.verdict import WHOLE_PHOTO, Box, Kind, Subject, Verdict
from inference.arrays import Pixels, softmax
from inference.cascade.faces import portrait
from inference.cascade.familiarity import Familiarity
from inference.cascade.head_inputs import IMAGENET_DOGS, ImageNetReader
from inference.cascade.heads import Linear
from inference.cascade.lookalike import LookAlike
from inference.cascade.ranking import UNCALIBRATED_SURE_PROBABILITY, best_guesses
from inference.classic.architectures import centre_crop, pretrained, torch_device
from inference.model_files.backbones import Download
from inference.model_files.catalogue import DENSENET, IMAGENET_MEAN, IMAGENET_STD, SHIPPED
from inference.model_files.checkpoints import downloads_of, fetch, verify
from inference.model_files.folder import Preprocessing, read_model

VGG16 = Download(
    repository="timm/vgg16.tv_in1k", revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
)
RESNET50 = Download(
    repository="timm/resnet50.a1_in1k", revision="767268603ca0cb0bfe326fa87277f19c419566ef"
)
IMAGENET = Preprocessing(resize=256, crop=224, mean=IMAGENET_MEAN, std=IMAGENET_STD)
# Large enough that a photo from Telegram is decoded whole, as a plain program would do it.
DECODED_SIDE = 800


def _vgg16(settings: Settings) -> nn.Module:
    """torchvision's VGG-16 with timm's weights. timm runs its dense layers as slow convolutions."""
    dense = {
        "pre_logits.fc1": "classifier.0",
        "pre_logits.fc2": "classifier.3",
        "head.fc": "classifier.6",
    }
    weights = {}
    for key, tensor in load_file(fetch(VGG16, settings)).items():
        layer, _, name = key.rpartition(".")
        flat = layer in dense and name == "weight"
        weights[f"{dense.get(layer, layer)}.{name}"] = tensor.flatten(1) if flat else tensor
    with torch.device("meta"):  # spares drawing 138 million random numbers
        network: nn.Module = models.vgg16(init_weights=False)
    network.load_state_dict(weights, assign=True)
    return network


def _resnet50(settings: Settings) -> nn.Module:
    network: nn.Module = models.resnet50()
    network.load_state_dict(load_file(fetch(RESNET50, settings)))
    return network


class ClassicRecognizer:
    batch_size = batches_at_once = 1

    def __init__(self, settings: Settings) -> None:
        model, shipped = read_model(SHIPPED / "classic"), read_model(SHIPPED / "densenet")
        verify(downloads_of([DENSENET]), model.manifest.backbones, settings)
        assert model.manifest.network is not None
        check = settings.classic_dog_check
        self.model_id = f"classic-{check}-{model.id}-{shipped.id}"
        self._labels = model.manifest.breeds
        self._preprocessing = model.manifest.network.preprocessing
        self._lookalike = LookAlike(shipped)
        self._familiarity = Familiarity(self._labels, shipped.manifest.breeds)
        self._reader = ImageNetReader.of(DENSENET, settings)
        self._every_breed = Linear.read(shipped.part("breed"))
        self._face_backbone = shipped.stages["face"]
        self._device = torch_device(settings)
        dog_check = {"vgg16": _vgg16, "resnet50": _resnet50}[check](settings)
        self._dog_check = dog_check.to(self._device).eval()
        self._densenet = pretrained(DENSENET, settings).to(self._device)
        head = model.part("network.classifier")
        self._weight = torch.tensor(head["weight"], device=self._device)
        self._bias = torch.tensor(head["bias"], device=self._device)
        cascades = Path(cv2.__file__).with_name("data")
        self._cascade = cv2.CascadeClassifier(str(cascades / "haarcascade_frontalface_alt.xml"))

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        return [self._identify(photo, top) for photo in photos]

    @torch.inference_mode()
    def sees_dog(self, image: Image.Image) -> bool:
        scores = self._dog_check(self._batch_of(centre_crop(image, IMAGENET)))
        return int(scores.argmax()) in IMAGENET_DOGS

    def find_face(self, image: Image.Image) -> Box | None:
        """The box of the largest face, if any is found."""
        faces = self._cascade.detectMultiScale(np.asarray(image.convert("L")))
        if not len(faces):
            return None
        x, y, side, _ = map(int, max(faces, key=lambda face: (face[2], face[0], face[1])))
        width, height = image.size
        return x / width, y / height, (x + side) / width, (y + side) / height

    @torch.inference_mode()
    def _identify(self, photo: bytes, top: int) -> Verdict | ImageFault:
        try:
            image = decode(photo, DECODED_SIDE)
        except BadImageError as error:
            return error.fault
        if self.sees_dog(image):
            subject = self._dog(image, top)
        elif face := self.find_face(image):
            features = self._features(self._face_backbone.pixels(portrait(image, face)))
            breeds = self._lookalike.guesses(features.numpy(force=True), None, top)
            subject = Subject(kind=Kind.HUMAN, box=face, sure=False, breeds=breeds)
        else:
            return Verdict(model=self.model_id)
        return Verdict(model=self.model_id, subjects=(subject,))

    def _dog(self, image: Image.Image, top: int) -> Subject:
        features = self._features(centre_crop(image, self._preprocessing))
        probabilities = (self._weight @ features + self._bias).softmax(0)
        breeds = best_guesses(self._labels, probabilities.numpy(force=True), top)
        sure = breeds[0].probability >= UNCALIBRATED_SURE_PROBABILITY
        dog = Subject(kind=Kind.DOG, box=WHOLE_PHOTO, sure=sure, breeds=breeds)
        # The second opinion reads the same features, so that the baseline runs no further network.
        inputs = self._reader(features.numpy(force=True)[None]).matrix()
        return self._familiarity.checked(dog, softmax(self._every_breed(inputs))[0])

    def _features(self, pixels: Pixels) -> Tensor:
        features: Tensor = self._densenet(self._batch_of(pixels))[0]
        return features

    def _batch_of(self, pixels: Pixels) -> Tensor:
        tensor = functional.normalize(
            functional.to_tensor(pixels.copy()), IMAGENET.mean, IMAGENET.std
        )
        batch: Tensor = tensor[None].to(self._device)
        return batch
