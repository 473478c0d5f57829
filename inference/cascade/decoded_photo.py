"""A photo as the cascade holds it: small for the first pass, in detail only when asked."""

from dataclasses import dataclass, replace

from PIL import Image

from core.errors import BadImageError, ImageFault
from core.images import decode
from core.verdict import WHOLE_PHOTO, Box
from inference.cascade.boxes import crop, turned_box, within
from inference.cascade.screenshots import photo_area_on_phone

PORTRAIT_SIDE = 224
DETAIL_SIDE = 600


@dataclass(frozen=True)
class DecodedPhoto:
    data: bytes
    area: Box
    """The part of the file that `image` and `detail()` show."""
    image: Image.Image
    quarter_turns: int = 0
    """How often that part has been turned anticlockwise."""

    def detail(self) -> Image.Image:
        if self.area != WHOLE_PHOTO:  # cut from a detailed decoding already
            return self.image
        return decode(self.data, DETAIL_SIDE).rotate(90 * self.quarter_turns, expand=True)

    def in_file(self, box: Box) -> Box:
        """A box on `image`, as a box on the file's picture."""
        return within(self.area, turned_box(box, -self.quarter_turns))

    def cropped(self, box: Box) -> DecodedPhoto:
        return replace(self, area=self.in_file(box), image=crop(self.detail(), box))

    def turned(self, quarter_turns: int) -> DecodedPhoto:
        image = self.image.rotate(90 * quarter_turns, expand=True)
        return replace(self, image=image, quarter_turns=self.quarter_turns + quarter_turns)


def decode_photo(data: bytes, side: int) -> DecodedPhoto | ImageFault:
    try:
        photo = DecodedPhoto(data, WHOLE_PHOTO, decode(data, side))
        area = photo_area_on_phone(photo.image)
        return photo if area == WHOLE_PHOTO else photo.cropped(area)
    except BadImageError as error:
        return error.fault
