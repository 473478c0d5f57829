"""Delays, refusals and apologies."""

from markupsafe import Markup

from bot.context import Failure, Notice
from bot.wording.language import Language
from core.errors import ImageFault


def notice(language: Language, which: Notice, photos_per_hour: int) -> Markup:
    match which:
        case Notice.STILL_WAITING:
            return language.say(
                "⏳ This is taking longer than usual. "
                "I have your photo and will answer as soon as I can."
            )
        case Notice.WARMING_UP:
            return language.say(
                "🐣 I'm just warming up, which can take a few minutes. "
                "I have your photo and will answer as soon as I'm ready."
            )
        case Notice.SLOW_DOWN:
            return language.say(
                "🐾 Please slow down a little! My limit of photos per hour is {limit}, "
                "and I skip any beyond that.",
                limit=photos_per_hour,
            )
        case Notice.TOO_FAST:
            return language.say(
                "🐾 That's a lot at once! I'll skip some of it. Please try again in a minute."
            )
        case Notice.APOLOGY:
            return language.say("😔 Sorry, something went wrong on my side. Please try again.")


def no_verdict(language: Language, reason: ImageFault | Failure) -> Markup:
    match reason:
        case ImageFault.NOT_AN_IMAGE:
            return language.say(
                "📄 That isn't an image I can open. "
                "Send a photo, or a JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF file."
            )
        case ImageFault.RAW:
            return language.say(
                "📄 I don't support cameras' raw files. Send it as a photo instead."
            )
        case ImageFault.DAMAGED:
            return language.say("🧩 That image is damaged. Could you send it again?")
        case ImageFault.TOO_MANY_BYTES:
            return language.say("🐘 That file is over 20 MB. Send it as a photo instead.")
        case ImageFault.TOO_MANY_PIXELS:
            return language.say("🐘 That image has too many pixels. Send a smaller copy.")
        case Failure.DOWNLOAD:
            return language.say(
                "😔 Sorry, Telegram didn't give me that file. Please send it again."
            )
        case Failure.NO_SPACE:
            return language.say("🐘 That file is too big for me. Send it as a photo instead.")
        case Failure.GAVE_UP:
            return language.say("😔 Sorry, I couldn't get through that photo. Please try another.")


def no_still(language: Language) -> Markup:
    return language.say("🎞 That came with no still picture to look at. Send me a screenshot!")
