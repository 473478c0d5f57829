"""The backbones that our recipes train on, and that folders of formats 1 and 2 name by id.

Those folders must keep opening, so an entry never changes what it computes. Add another instead.
"""

from pathlib import Path

from inference.model_files.backbones import Backbone, DetectorClasses, Download, Part

SHIPPED = Path(__file__).parents[1] / "models"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_RANGES = SHIPPED / "int8"
_MB = 10**6
LARGE_MEMORY_BYTES = 2500 * _MB

DENSENET = Backbone(
    id="densenet-224",
    family="timm",
    architecture="densenet121.ra_in1k",
    outputs="imagenet",
    download=Download(
        repository="timm/densenet121.ra_in1k",
        revision="92007b6200e0b4a4fe68cb4e3947022a928aaaae",
        disk_bytes=100 * _MB,
    ),
    int8_ranges_file="densenet-224.safetensors",
    side=224,
    cropping=0.5,  # it was trained on crops, but a full crop beheads a standing dog
    mean=IMAGENET_MEAN,
    std=IMAGENET_STD,
    is_light=True,
    terms="Apache-2.0",
    folder=_RANGES,
)
DENSENET_SMALL = DENSENET.model_copy(update={"id": "densenet-160", "side": 160})

MOBILENET = Backbone(
    id="mobilenet-224",
    family="timm",
    architecture="mobilenetv3_large_100.ra_in1k",
    outputs="imagenet",
    download=Download(
        repository="timm/mobilenetv3_large_100.ra_in1k",
        revision="96f46a1c52932f27492dff66c72378eb99b443a7",
        disk_bytes=80 * _MB,
    ),
    side=224,
    cropping=0.5,
    mean=IMAGENET_MEAN,
    std=IMAGENET_STD,
    is_light=True,
    terms="Apache-2.0",
    folder=_RANGES,
)

SIGLIP = Backbone(
    id="siglip-224",
    family="siglip",
    architecture="SiglipVisionModel",
    outputs="text-scored",
    download=Download(
        repository="google/siglip2-base-patch16-224",
        revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        part=Part(
            prefix="vision_model.",
            sha256="fd50e27040d400ab07dec33a7c20ca79473a86bd7c6a2816774bd90120838c25",
            whole_sha256="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        ),
        disk_bytes=650 * _MB,
        memory_bytes=1400 * _MB,
    ),
    int8_ranges_file="siglip-224.safetensors",
    side=224,
    cropping=0,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    terms="Apache-2.0",
    folder=_RANGES,
)
# A look-alike needs no fine detail, and a third of the patches takes a third of the time.
SIGLIP_SMALL = SIGLIP.model_copy(
    update={
        "id": "siglip-128",
        "side": 128,
        "cropping": 0.5,
        "int8_ranges_file": "siglip-128.safetensors",
    }
)
SIGLIP_LARGE = SIGLIP.model_copy(
    update={
        "id": "siglip-large-256",
        "download": Download(
            repository="google/siglip2-large-patch16-256",
            revision="787800c8990e6f058423089178e718139608408c",
            part=Part(
                prefix="vision_model.",
                sha256="05b6446b180204bc670217afa50a5d16d11498de6f0a7dfbefe2d5c4e610936e",
                whole_sha256="fa34f822f016dbb167d8d0e3a8af99b5e199aa28573360d4295252b9ec418e2a",
            ),
            disk_bytes=1700 * _MB,
            memory_bytes=LARGE_MEMORY_BYTES,
        ),
        "side": 256,
        "int8_ranges_file": "siglip-large-256.safetensors",
    }
)

DETR = Backbone(
    id="detr-512",
    family="detr",
    architecture="DetrForObjectDetection",
    outputs="detections",
    # COCO's numbers. Like a dog are a cat, a sheep, a bear and a teddy bear.
    classes=DetectorClasses(person=1, dog=18, dog_like=(17, 18, 20, 23, 88)),
    download=Download(
        repository="facebook/detr-resnet-50",
        revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        disk_bytes=270 * _MB,
    ),
    int8_ranges_file="detr-512.safetensors",
    side=512,
    cropping=0,
    mean=IMAGENET_MEAN,
    std=IMAGENET_STD,
    terms="Apache-2.0",
    folder=_RANGES,
)

BY_ID = {
    b.id: b for b in (DENSENET, DENSENET_SMALL, MOBILENET, SIGLIP, SIGLIP_SMALL, SIGLIP_LARGE, DETR)
}
