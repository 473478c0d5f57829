"""A group's settings panel."""

from markupsafe import Markup

from bot.wording.language import Language, paragraphs


def panel(language: Language, *, automatic: bool, sees_photos: bool) -> Markup:
    title = language.say("⚙️ <b>Group settings</b> (only admins can change them)")
    speaks = language.say("My language here is the one that is ticked below.")
    if not automatic:
        state = language.say("Automatic answers are <b>off</b>: I speak only when asked.")
        return paragraphs(title, state, speaks)
    state = language.say(
        "Automatic answers are <b>on</b>: I name the breed in every dog photo, "
        "and never comment on people."
    )
    blind = language.say("⚠️ Telegram hides this group's photos from me. Make me an admin.")
    return paragraphs(title, state, "" if sees_photos else blind, speaks)


def admins_only(language: Language) -> str:
    return language.label("Only this group's admins can change its settings.")
