"""The collection and the quiz."""

from collections.abc import Sequence

from markupsafe import Markup

from bot.storage.records import Score
from bot.wording.breeds import mid_sentence
from bot.wording.language import Language, lines, paragraphs
from core.breeds import Breed, breeds

_MEDALS = "🥇🥈🥉"


def collection_title(language: Language, count: int) -> str:
    return language.label("Breeds spotted: {count} of {total}", count=count, total=len(breeds()))


def collection(language: Language, count: int, newest: Sequence[Breed]) -> Markup:
    title = Markup("🏆 <b>{}</b>").format(collection_title(language, count))
    names = ", ".join(mid_sentence(language, breed.name_in(language.code)) for breed in newest)
    how = language.say("A breed counts when I'm sure of it in your photo, or when you name it.")
    return paragraphs(lines([title, names and language.say("Newest: {names}", names=names)]), how)


def question(language: Language) -> str:
    return language.label("Which breed is this?")


def no_photos(language: Language) -> Markup:
    return language.say("🙈 I have no breed photos for a quiz right now.")


def cannot_play(language: Language) -> Markup:
    return language.say("🙈 For a quiz I need to be allowed to send photos and polls here.")


def scoreboard(language: Language, scores: Sequence[tuple[str | None, Score]], days: int) -> Markup:
    if not scores:
        return language.say("Nobody has answered yet. Try /quiz!")
    # In <code>, Telegram makes no link or mention of a name that looks like one,
    # and redaction.py keeps the text off the disk.
    rows = (
        Markup("{} <code>{}</code> {}/{}").format(
            _MEDALS[place] if place < len(_MEDALS) else f"{place + 1}.",
            name or language.label("A player"),
            score.right,
            score.answered,
        )
        for place, (name, score) in enumerate(scores)
    )
    time = language.amount(days, "duration-day")
    return paragraphs(
        lines([language.say("🏆 <b>Quiz scores</b>"), *rows]),
        language.say("<i>A scoreboard lasts for {time}.</i>", time=time),
    )
