"""The replies to "That's right!" and "Not right?"."""

from markupsafe import Markup

from bot.wording.breeds import mid_sentence, name
from bot.wording.language import Language
from core.verdict import Guess


def pick(language: Language) -> Markup:
    return language.say("Oops! What is it really?")


def type_the_name(language: Language, user_id: int | None) -> Markup:
    """The icon mentions the user, which is what opens the reply field for them alone."""
    icon = Markup('<a href="tg://user?id={}">🔎</a>').format(user_id) if user_id else "🔎"
    return Markup("{} {}").format(
        icon, language.say("Reply with the breed's name. Nicknames work too.")
    )


def thanks(language: Language, label: Guess) -> Markup:
    answer = mid_sentence(language, name(language, label))
    return language.say(
        "✅ Thank you! I've changed your result to: <b>{answer}</b>.", answer=answer
    )


def confirmed(language: Language, label: Guess) -> Markup:
    answer = mid_sentence(language, name(language, label))
    return language.say("🎉 Thank you! Confirmed: <b>{answer}</b>.", answer=answer)


def glad(language: Language) -> Markup:
    return language.say("🎉 Glad to hear it!")


def missed(language: Language) -> Markup:
    return language.say(
        "✅ Sorry about that! Noted, without the photo. "
        "Send me a closer one of just that dog, and I'll try again."
    )
