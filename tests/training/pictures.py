"""Generated photos: each breed is a colour, under blobs that make every picture different."""

import zlib

import numpy as np
from PIL import Image

COLOURS = {"beagle": (220, 40, 40), "boxer": (40, 220, 40), "Shelter_mutt": (40, 40, 220)}


def picture(name, colour=(128, 128, 128)):
    blobs = np.random.default_rng(zlib.crc32(name.encode())).normal(colour, 20, (6, 8, 3))
    small = Image.fromarray(blobs.clip(0, 255).astype(np.uint8))
    return small.resize((96, 72), Image.Resampling.BICUBIC)


def write(folder, count, colour=(128, 128, 128), stem="photo"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{stem}_{number:04}.jpg" for number in range(count)]
    for path in paths:
        picture("/".join(path.parts[-3:]), colour).save(path, quality=90)
    return paths


def write_breeds(folder, count):
    for name, colour in COLOURS.items():
        write(folder / name, count, colour)
    return folder
