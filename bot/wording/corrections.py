"""The "Not right?" conversation."""

from markupsafe import Markup

from bot.wording.language import Language


def pick(language: Language) -> Markup:
    return language.say("Oops! What is it really?")


def type_the_name(language: Language, user_id: int | None) -> Markup:
    """The icon mentions the user, which is what opens the reply field for them alone."""
    icon = Markup('<a href="tg://user?id={}">🔎</a>').format(user_id) if user_id else "🔎"
    return Markup("{} {}").format(
        icon, language.say("Reply with the breed's name. Nicknames work too.")
    )


def thanks(language: Language, right_answer: str) -> Markup:
    return language.say(
        "✅ Thank you! Noted, without the photo: <b>{answer}</b>.", answer=right_answer
    )


def withdrawn(language: Language, own_answer: str) -> Markup:
    return language.say(
        "✅ So my answer stands, with no correction: <b>{answer}</b>.", answer=own_answer
    )


def missed(language: Language) -> Markup:
    return language.say(
        "✅ Sorry about that! Noted, without the photo. "
        "Send me a closer one of just that dog, and I'll try again."
    )
