"""The sender's errors and the operator's, kept apart from our own bugs."""

from enum import StrEnum


class SetupError(Exception):
    """Something that the operator must fix. The message is one line that says what to do."""


class TransientError(SetupError):
    """A fault that may pass, such as an outage or a full disk, so a later start can succeed."""


class ImageFault(StrEnum):
    NOT_AN_IMAGE = "not an image"
    RAW = "cameras' raw files are not supported"
    DAMAGED = "the image is damaged"
    TOO_MANY_BYTES = "the file is over 20 MB"
    TOO_MANY_PIXELS = "the image has too many pixels"


class BadImageError(Exception):
    """A file that cannot be looked at. Trying it again cannot help."""

    def __init__(self, fault: ImageFault) -> None:
        super().__init__(fault)
        self.fault = fault
