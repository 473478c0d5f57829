"""A photo as the cascade holds it: small for the first pass, in detail only when asked."""

from dataclasses import dataclass

from PIL import Image

from core.errors import BadImageError, ImageFault
from core.images import decode
from core.verdict import WHOLE_PHOTO, Box
from inference.cascade.boxes import crop
from inference.cascade.screenshots import photo_area

PORTRAIT_SIDE = 224
DETAIL_SIDE = 600


@dataclass(frozen=True)
class DecodedPhoto:
    data: bytes
    area: Box
    """The part of the file that `image` and `detail()` show."""
    image: Image.Image

    def detail(self) -> Image.Image:
        if self.area != WHOLE_PHOTO:  # cut from a detailed decoding already
            return self.image
        return decode(self.data, DETAIL_SIDE)


def decode_photo(data: bytes, side: int) -> DecodedPhoto | ImageFault:
    try:
        image = decode(data, side)
        if (area := photo_area(image)) != WHOLE_PHOTO:
            image = crop(decode(data, DETAIL_SIDE), area)
    except BadImageError as error:
        return error.fault
    return DecodedPhoto(data, area, image)
