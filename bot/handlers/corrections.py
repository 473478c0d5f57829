"""Not right?: the sender picks or searches the right breed, and we count it."""

from contextlib import suppress

from telegram import ForceReply, InlineKeyboardMarkup, Update
from telegram.error import BadRequest

from bot.handlers import breeds as lookup
from bot.handlers import reading
from bot.handlers.buttons import Action, Row, in_rows, keyboard
from bot.handlers.conversation import Conversation
from bot.handlers.presses import Press
from bot.memory.records import Correcting, Correction, Result
from bot.services import Context
from bot.wording import corrections, guidance
from bot.wording.breeds import name, not_found
from bot.wording.language import Language
from core.breed_search import search_breeds
from core.breeds import breeds
from core.verdict import Guess, Kind

SEARCH_MATCHES = 5
# In brackets, which no breed's id has.
MIX, NOT_A_DOG = "(mix)", "(not a dog)"


async def not_right(press: Press) -> None:
    language, result, subject = press.chat.language, press.result, press.subject
    # A guess goes by its rank, because a model folder's ids may not fit a button's 64 bytes.
    picks = [
        [Action.PICK.button(name(language, guess), result, subject, str(rank))]
        for rank, guess in enumerate(_guesses(result, subject))
        if rank > 0
    ]
    others = [
        Action.PICK.button(label, result, subject, choice)
        for choice, label in _other_answers(language, result, subject).items()
    ]
    search = Action.SEARCH.button(language.label("🔎 Another breed"), result, subject)
    last_row = [search, *_cancel(language, result, subject)]
    await press.chat.send(corrections.pick(language), keyboard(*picks, others, last_row))


async def search(press: Press) -> None:
    chat = press.chat
    waiting = Correcting(result=press.result.id, subject=press.subject)
    await chat.memory.history.start_correcting(press.party, chat.chat.id, waiting)
    await _close(chat)
    may_be_named = not chat.is_private and press.party == chat.sender  # not an anonymous admin
    question = corrections.type_the_name(chat.language, chat.sender if may_be_named else None)
    await chat.send(question, ForceReply(selective=not chat.is_private), reply_to=press.photo_id)


async def pick(press: Press) -> None:
    chat, result, subject = press.chat, press.result, press.subject
    guesses = _guesses(result, subject)
    labels = _other_answers(chat.language, result, subject)
    options = {choice: (choice, label) for choice, label in labels.items()}
    options |= {str(rank): (g.id, name(chat.language, g)) for rank, g in enumerate(guesses)}
    if breed := breeds().get(press.choice or ""):
        options[breed.id] = breed.id, breed.name_in(chat.language.code)
    if press.choice not in options:
        return
    corrected, label = options[press.choice]
    answered = guesses[0].id if guesses else f"({_kind(result, subject)})"
    if corrected != answered:
        correction = Correction(result.verdict.model, answered, corrected)
        await chat.memory.history.correct(result, subject, correction)
    await chat.memory.history.stop_correcting(press.party, chat.chat.id)
    await chat.rewrite(corrections.thanks(chat.language, label))


async def cancel(press: Press) -> None:
    await press.chat.memory.history.stop_correcting(press.party, press.chat.chat.id)
    await _close(press.chat)


async def on_text(update: Update, context: Context) -> None:
    """Words meant for us: the name that a correction waits for or, in private, any breed's."""
    chat, text = await Conversation.of(update, context), reading.message_of(update).text or ""
    history = chat.memory.history
    waiting = await history.correcting(chat.sender, chat.chat.id)
    if waiting and (result := await history.result(waiting.result)):
        found = _matches(chat.language, text, result, waiting.subject)
        question = guidance.which_breed if len(found.inline_keyboard) > 1 else not_found
        await chat.send(question(chat.language), found)
    elif chat.is_private:
        await lookup.guess_at(chat, text)


def _matches(language: Language, text: str, result: Result, subject: int) -> InlineKeyboardMarkup:
    picks = [
        Action.PICK.button(breed.name_in(language.code), result, subject, breed.id)
        for breed in search_breeds(text, language.code)[:SEARCH_MATCHES]
    ]
    return keyboard(*in_rows(picks, 1), _cancel(language, result, subject))


def _cancel(language: Language, result: Result, subject: int) -> Row:
    return [Action.CANCEL.button(language.label("Cancel"), result, subject)]


async def _close(chat: Conversation) -> None:
    if chat.message_id:
        with suppress(BadRequest):  # gone already, or too old to delete
            await chat.context.bot.delete_message(chat.chat.id, chat.message_id)


def _kind(result: Result, subject: int) -> Kind:
    return result.verdict.subjects[subject].kind if result.verdict.subjects else Kind.OTHER


def _guesses(result: Result, subject: int) -> tuple[Guess, ...]:
    """A person's look-alikes are not guesses at a breed, and stay out of the counts."""
    return result.verdict.subjects[subject].breeds if _kind(result, subject) is Kind.DOG else ()


def _other_answers(language: Language, result: Result, subject: int) -> dict[str, str]:
    answers = {MIX: language.label("A mixed breed")}
    if _kind(result, subject) is Kind.DOG:
        answers[NOT_A_DOG] = language.label("Not a dog")
    return answers
