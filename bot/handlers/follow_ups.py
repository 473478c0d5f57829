"""Typed messages: questions about breeds, corrections and small talk."""

from collections.abc import Sequence

from telegram import Message, Update

from bot.context import Context
from bot.handlers import (
    breeds,
    collection,
    commands,
    corrections,
    messages,
    photos,
    quiz,
    which_photo,
)
from bot.handlers.callbacks import Press
from bot.handlers.conversation import Conversation
from bot.handlers.replies import reply
from bot.handlers.topics import Referent, referent_of
from bot.intents import Intent, Reading, understand
from bot.storage.records import RequestKind
from bot.storage.stats import Event
from bot.wording import facts, guidance
from bot.wording import follow_ups as wording
from bot.wording.facts import Fact
from bot.wording.language import ENGLISH
from core.breed_names import Match, guess_name
from core.crosses import MIX, BreedOrCross

_FACTS = {Intent[fact.name]: fact for fact in Fact if fact.name in Intent.__members__}
_COMMANDS = {
    Intent.HELP: commands.on_help,
    Intent.QUIZ: quiz.on_quiz,
    Intent.COLLECTION: collection.on_collection,
}
_VERDICTS = Intent.WRONG, Intent.CLAIM, Intent.RIGHT
_MOST_ANSWERED = 2  # "corgis" gets a line for each, and "terriers" a question


def is_question_for_us(message: Message) -> bool:
    """Whether a mention's words ask something of their own, and not about a photo."""
    if not (message.text and messages.mentions_us(message)):
        return False
    if messages.command_of(message) or which_photo.shown_by(message):
        return False
    reading = understand(messages.without_our_name(message), ENGLISH)
    is_follow_up = messages.replies_to_us(message) and reading.intent not in (None, Intent.ABOUT)
    return bool(reading.names or is_follow_up or reading.intent in _COMMANDS)


async def on_text(update: Update, context: Context) -> None:
    conversation, message = await Conversation.of(update, context), messages.message_of(update)
    if await corrections.take_awaited_name(conversation, message):
        return
    text = messages.without_our_name(message)
    reading = understand(text, conversation.language.code)
    referent = await referent_of(conversation, message)
    is_addressed = conversation.is_private or messages.mentions_us(message)
    if not (is_addressed or referent.breeds or referent.result):
        return  # a group's reply to something that was no answer
    if reading.intent in _COMMANDS:
        await _COMMANDS[reading.intent](update, context)
    elif reading.intent is Intent.TOP_FIVE:
        await _top_five(update, conversation, referent)
    elif not await _respond(conversation, reading, referent):
        if is_addressed or reading.intent is Intent.BEYOND_THE_CATALOGUE:
            await _admit(conversation, text, reading, referent)
            await conversation.storage.stats.count(
                conversation.sender, Event.MESSAGE, Event.NOT_UNDERSTOOD
            )
        return  # members talk among themselves in replies to an answer, too
    await conversation.storage.stats.count(conversation.sender, Event.MESSAGE)


async def _respond(conversation: Conversation, reading: Reading, referent: Referent) -> bool:
    """Returns whether it had an answer."""
    language, names = conversation.language, reading.names
    match reading.intent:
        case intent if intent in _FACTS:
            await _answer_fact(conversation, _FACTS[intent], names, referent)
        case Intent.COMPARE:
            await _compare(conversation, names, referent)
        case intent if intent in _VERDICTS and (press := _as_press(conversation, referent)):
            await _judge(press, reading)
        case Intent.THANKS | Intent.RIGHT:
            thank = wording.welcome if conversation.is_private else wording.glad
            await conversation.send(thank(language))
        case Intent.ABOUT if names or referent.breeds:
            await breeds.describe(
                conversation, _meant(names) if names else Match(tuple(referent.breeds))
            )
        case Intent.CLAIM | Intent.GREETING | None if (
            names and conversation.is_private and not reading.is_question
        ):
            await breeds.describe(conversation, _meant(names))
        case Intent.GREETING:
            await conversation.send(wording.hello(language))
        case _:
            return False
    return True


def _meant(names: Sequence[Match]) -> Match:
    """The first name, except that a "lab mix" is a mix."""
    return next((name for name in names if name.candidates[0].id == MIX), names[0])


async def _answer_fact(
    conversation: Conversation, fact: Fact, names: Sequence[Match], referent: Referent
) -> None:
    if vague := next((name for name in names if len(name.candidates) > _MOST_ANSWERED), None):
        await breeds.describe(conversation, vague)
        return
    named = list(dict.fromkeys(one for name in names for one in name.candidates))
    if asked := named[: breeds.CHOICES] or referent.breeds:
        offered = facts.related(asked[0]) if fact is Fact.SIMILAR else asked
        text = facts.one_fact(conversation.language, asked, fact)
        await breeds.tell(conversation, text, asked, offered)
    else:
        await conversation.send(wording.which_breed(conversation.language))


async def _compare(conversation: Conversation, names: Sequence[Match], referent: Referent) -> None:
    candidates: list[BreedOrCross] = [name.candidates[0] for name in names]
    if len(candidates) < 2:  # "compare with a beagle", or "what's the difference?" of two guesses
        candidates = [*referent.breeds[: 2 - len(candidates)], *candidates]
    pair = list(dict.fromkeys(candidates))[:2]
    if len(pair) == 2:
        await breeds.tell(conversation, facts.comparison(conversation.language, *pair), pair, pair)
    else:
        await conversation.send(wording.which_two(conversation.language))


def _as_press(conversation: Conversation, referent: Referent) -> Press | None:
    """Words do what the buttons do, for those who may press them."""
    result, sender = referent.result, conversation.sender
    if result is None or sender not in (result.asker, result.picture.poster):
        return None
    is_overview = referent.subject is None
    return Press(conversation, result, referent.subject or 0, None, sender, is_overview)


async def _judge(press: Press, reading: Reading) -> None:
    if reading.names:
        await corrections.named(press, _meant(reading.names))
    elif reading.intent is Intent.RIGHT:
        await corrections.confirm(press)
    else:
        await corrections.not_right(press)


async def _top_five(update: Update, conversation: Conversation, referent: Referent) -> None:
    if referent.result and not messages.replied_to(messages.message_of(update)):
        await reply(conversation, {1: referent.result}, RequestKind.TOP_FIVE)
    else:
        await photos.on_top_five(update, conversation.context)


async def _admit(
    conversation: Conversation, text: str, reading: Reading, referent: Referent
) -> None:
    """Says that we cannot answer. Stray text may be no name, so near ones are only offered."""
    language = conversation.language
    about = reading.names[0].candidates if reading.names else referent.breeds
    if reading.intent is Intent.BEYOND_THE_CATALOGUE or (reading.is_question and about):
        offered = breeds.offer(conversation, about[: breeds.CHOICES])
        await conversation.send(wording.unknown(language), offered)
    else:
        near = guess_name(text, language.code)
        offered = breeds.offer(conversation, near.candidates[: breeds.CHOICES] if near else [])
        await conversation.send(guidance.what_to_send(language), offered)
