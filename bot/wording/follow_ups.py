"""Small talk, and what to say when the catalogue has no answer."""

from markupsafe import Markup

from bot.wording.language import Language


def welcome(language: Language) -> Markup:
    return language.say("🐾 Any time! Send me another dog, or try /quiz.")


def glad(language: Language) -> Markup:
    return language.say("🐾 Any time!")


def hello(language: Language) -> Markup:
    return language.say("👋 Hello! Send me a photo of a dog or a selfie, or ask me about a breed.")


def unknown(language: Language) -> Markup:
    return language.say(
        "🤷 I don't know that. I can tell you a breed's size, life span, energy, shedding, "
        "grooming, origin and character. For health and diet, ask a vet."
    )


def which_breed(language: Language) -> Markup:
    return language.say(
        "🐶 Which breed? Send me a photo first, or name it: <i>how long do pugs live?</i>"
    )


def which_two(language: Language) -> Markup:
    return language.say("⚖️ Name two breeds to compare: <i>labrador vs golden</i>")
