"""/quiz: a breed's photo, a quiz poll about it, and the chat's scores."""

import random
from functools import partial

from markupsafe import Markup
from telegram import InlineKeyboardButton, Update
from telegram.error import TelegramError

from bot import cards
from bot.context import Context
from bot.handlers.buttons import keyboard
from bot.handlers.conversation import Conversation
from bot.storage.records import Question
from bot.storage.users import SCORE_DAYS
from bot.wording import games
from core.breeds import breeds, by_popularity, similar_breeds

NEXT_PATTERN, SCORES_PATTERN = "^quiz:next$", "^quiz:scores$"
_COMMONEST = 150
_PLAYERS_SHOWN = 10


async def on_quiz(update: Update, context: Context) -> None:
    conversation, history = await Conversation.of(update, context), context.storage.history
    language = conversation.language
    # It is stored, since more photos may have come by the time that a replay would choose again.
    question = await history.question(f"update:{update.update_id}") or _choose(conversation)
    card = None
    if question:
        await history.note_question(conversation.sender, f"update:{update.update_id}", question)
        breed = breeds()[question.choices[question.right]]
        card = await context.photos.draw(partial(cards.question, conversation.card_style, breed))
    if not (question and card):
        await conversation.send(games.no_photos(language))
        return
    buttons = [
        InlineKeyboardButton(language.label("▶️ Next"), callback_data="quiz:next"),
        InlineKeyboardButton(language.label("🏆 Scores"), callback_data="quiz:scores"),
    ]
    photo = await conversation.show(card, Markup())
    sent = photo and await conversation.ask_quiz(
        games.question(language),
        [breeds()[each].name_in(language.code) for each in question.choices],
        question.right,
        explanation=breed.character_in(language.code),
        keyboard=keyboard(buttons),
        reply_to=photo.message_id,
    )
    if sent and sent.poll:
        await history.note_question(conversation.sender, sent.poll.id, question)
        await context.storage.stats.count(conversation.sender)
    else:
        await conversation.send(games.cannot_play(language))


def _choose(conversation: Conversation) -> Question | None:
    """A well-known breed, one of its relatives, and two others."""
    has_photo = conversation.context.breed_photos.has
    common = by_popularity()[:_COMMONEST]
    pictured = [b for b in common if has_photo(b.id)] or [
        b for b in by_popularity() if has_photo(b.id)
    ]
    if not pictured:
        return None
    breed = random.choice(pictured)
    wrong = dict.fromkeys([*similar_breeds(breed)[:1], *random.sample(common, 4)])
    choices = [breed.id, *[other.id for other in wrong if other is not breed][:3]]
    random.shuffle(choices)
    return Question(chat_id=conversation.chat.id, choices=choices, right=choices.index(breed.id))


async def on_vote(update: Update, context: Context) -> None:
    vote = update.poll_answer
    assert vote is not None
    question, voter = (
        await context.storage.history.question(vote.poll_id),
        vote.voter_chat or vote.user,
    )
    if question and voter and vote.option_ids:
        right = vote.option_ids == (question.right,)
        await context.storage.users.add_score(question.chat_id, voter.id, right=right)


async def on_scores(update: Update, context: Context) -> None:
    conversation = await Conversation.of(update, context)
    scores = (await context.storage.users.scores(conversation.chat.id))[:_PLAYERS_SHOWN]
    named = [(await _name_of(conversation, score.user), score) for score in scores]
    await conversation.send(games.scoreboard(conversation.language, named, SCORE_DAYS))


async def _name_of(conversation: Conversation, user: int) -> str | None:
    """We store no names, so Telegram is asked. It refuses where a group hides its members."""
    try:
        member = await conversation.context.bot.get_chat_member(conversation.chat.id, user)
    except TelegramError:
        return None
    return member.user.first_name
