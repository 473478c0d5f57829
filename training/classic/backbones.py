"""The pretrained networks that `transfer` and `finetune` can be built on."""

from inference.classic.pipeline import RESNET50
from inference.model_files.backbones import Backbone, Download
from inference.model_files.catalogue import DENSENET, MOBILENET


def _from_timm(download: Download) -> Backbone:
    architecture = download.repository.removeprefix("timm/")
    changes = {"id": architecture, "architecture": architecture, "download": download}
    return MOBILENET.model_copy(update=changes)


BACKBONES = {
    "densenet121": DENSENET,
    "resnet18": _from_timm(
        Download(
            repository="timm/resnet18.a1_in1k", revision="491b427b45c94c7fb0e78b5474cc919aff584bbf"
        )
    ),
    "resnet50": _from_timm(RESNET50),
    "efficientnet-b0": _from_timm(
        Download(
            repository="timm/efficientnet_b0.ra_in1k",
            revision="1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
        )
    ),
    "mobilenetv3": MOBILENET,
}
