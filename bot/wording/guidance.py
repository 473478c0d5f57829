"""How the bot explains itself."""

from collections.abc import Sequence

from markupsafe import Markup

from bot.wording.commands import CommandHelp
from bot.wording.language import Language, lines, paragraphs


def welcome(
    language: Language, username: str, commands: Sequence[CommandHelp], *, inline: bool
) -> Markup:
    hello = language.say(
        "🐶 <b>Send me a photo of a dog, and I'll name its breed.</b>\n"
        "Send a selfie, and I'll find your dog look-alike!"
    )
    ask = language.say("Or just ask: <i>do pugs shed?</i> or <i>labrador vs golden</i>")
    listing = lines(command.private for command in commands)
    in_groups = language.say("In a group, reply to a photo with /breed@{bot}.", bot=username)
    anywhere = language.say(
        "In any chat, type <code>@{bot}</code> to share your results or look up a breed.",
        bot=username,
    )
    return paragraphs(lines([hello, ask]), listing, lines([in_groups, anywhere if inline else ""]))


def greeting(language: Language, username: str) -> Markup:
    return language.say(
        "🐶 Hello! Reply to a photo with /breed@{bot} and I'll name the dog's breed. "
        "I stay quiet until asked; admins can change that in /settings@{bot}.",
        bot=username,
    )


def automatic_greeting(language: Language, username: str) -> Markup:
    return language.say(
        "🐶 Hello again! As before, I name the breed in every dog photo here; "
        "admins can change that in /settings@{bot}.",
        bot=username,
    )


def group_help(language: Language, commands: Sequence[CommandHelp]) -> Markup:
    return paragraphs(
        language.say(
            "🐶 <b>I name a dog's breed from a photo, and find people's dog look-alikes.</b>"
        ),
        lines(command.group for command in commands),
        language.say("Or just reply to me with a photo."),
    )


def what_to_send(language: Language) -> Markup:
    return language.say(
        "📷 Send me a photo of a dog or a person, or a breed's name. /help has the rest."
    )


def own_settings(language: Language, languages: str) -> Markup:
    return paragraphs(
        language.say("⚙️ <b>Your language and units</b>\nAuto follows your Telegram language."),
        languages,
    )


def private_bot(language: Language, chat_id: int) -> Markup:
    return language.say(
        "🔒 This bot is private. To be let in, give whoever runs it this ID: <code>{id}</code>",
        id=chat_id,
    )


def ask_for_photo(language: Language) -> Markup:
    return language.say("📷 Which photo? Reply to this message with one.")


def ask_for_album(language: Language) -> Markup:
    return language.say(
        "🖼 That's all that I can see of this album. For the rest, reply to this message with it."
    )


def ask_guest_for_photo(language: Language, username: str) -> Markup:
    return language.say(
        "📷 Reply to a photo with @{bot}, and I'll name the dog's breed.", bot=username
    )


def looking(language: Language) -> Markup:
    return language.say("🔎 Having a sniff…")


def no_profile_picture(language: Language) -> Markup:
    return language.say(
        "🙈 I can't see your profile picture: you have none, or it's hidden from me. "
        "Reply to this message with a selfie instead!"
    )


def which_one(language: Language) -> Markup:
    return language.say("Which one do you mean?")


def expired(language: Language) -> str:
    return language.label("I no longer have that result. Send the photo again!")


def not_yours(language: Language) -> str:
    return language.label(
        "This button is for the person who asked. Reply to the photo with /top5 to get your own."
    )


def description(language: Language) -> str:
    return language.label(
        "🐶 Send me a photo of a dog, and I'll name its breed and tell you how sure I am.\n\n"
        "🙂 Send a selfie, and I'll find your dog look-alike.\n\n"
        "I work in groups too, and I don't keep your photos."
    )


def short_description(language: Language) -> str:
    return language.label("Names a dog's breed from a photo, and finds your dog look-alike.")
