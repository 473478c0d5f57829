"""What the bot does with each update: a module for each feature."""

from functools import cache

from telegram import Update
from telegram.ext import (
    ChatMemberHandler,
    InlineQueryHandler,
    MessageHandler,
    PollAnswerHandler,
    filters,
)

from bot.context import Context, Handler, Notice
from bot.handlers import (
    about_bot,
    breeds,
    callbacks,
    corrections,
    follow_ups,
    forget,
    groups,
    guest,
    inline,
    one_dog,
    photos,
    quiz,
    user_settings,
)
from bot.handlers.attachments import pictures_of
from bot.handlers.buttons import ABOUT_PATTERN, WHICH_BREED_PATTERN, Action
from bot.handlers.callbacks import on_press, owner_only, toast
from bot.handlers.commands import COMMANDS, command_in
from bot.handlers.conversation import Conversation, own_language
from bot.handlers.messages import When, command, command_of, is_private, mentions_us, replies_to_us
from bot.wording import notices


@cache
def handlers() -> list[Handler]:
    """Every handler. The first that matches an update handles it."""
    words_for_us = When(
        lambda m: m.text and not command_of(m) and (is_private(m) or replies_to_us(m))
    )
    return [
        MessageHandler(filters.UpdateType.GUEST_MESSAGE, guest.on_guest_message),
        MessageHandler(filters.StatusUpdate.MIGRATE, groups.on_migration),
        *(MessageHandler(command(c.name), c.handle) for c in COMMANDS if not c.is_about_photo),
        MessageHandler(When(photos.may_want_an_answer), photos.on_media),
        *(MessageHandler(command(c.name), c.handle) for c in COMMANDS if c.is_about_photo),
        MessageHandler(When(follow_ups.is_question_for_us), follow_ups.on_text),
        MessageHandler(When(mentions_us), photos.on_breed),
        MessageHandler(words_for_us, follow_ups.on_text),
        MessageHandler(When(is_private) & ~filters.StatusUpdate.ALL, about_bot.on_anything_else),
        ChatMemberHandler(groups.on_membership),
        PollAnswerHandler(quiz.on_vote),
        InlineQueryHandler(inline.on_query),
        owner_only(Action.OPEN_PHOTO, callbacks.open_photo),
        owner_only(Action.OPEN_SUBJECT, callbacks.open_subject),
        owner_only(Action.TOP_FIVE, callbacks.top_five),
        owner_only(Action.SEPARATE, one_dog.separate),
        owner_only(Action.CONFIRM, corrections.confirm),
        owner_only(Action.NOT_RIGHT, corrections.not_right),
        owner_only(Action.SEARCH, corrections.search),
        owner_only(Action.PICK, corrections.pick),
        owner_only(Action.CANCEL, corrections.cancel),
        on_press(ABOUT_PATTERN, breeds.on_about),
        on_press(WHICH_BREED_PATTERN, breeds.on_which_breed),
        on_press(groups.SETTING_PATTERN, groups.on_setting),
        on_press(user_settings.PATTERN, user_settings.on_choice),
        on_press(quiz.NEXT_PATTERN, quiz.on_quiz),
        on_press(quiz.SCORES_PATTERN, quiz.on_scores),
        on_press(forget.PATTERN, forget.on_answer),
        on_press(None, callbacks.on_unknown),
    ]


def find(update: Update) -> tuple[Handler, object] | None:
    """The update's handler, with what its check found."""
    for handler in handlers():
        check = handler.check_update(update)
        if check is not None and check is not False:
            return handler, check
    return None


def is_rate_limited(update: Update, handler: Handler) -> bool:
    """Whether the update counts against its sender's rate.

    Photos do not, having a quota of their own, and nor do votes and news about a chat, which must
    not be lost.
    """
    if handler.callback is photos.on_media and update.message:
        return not any(pictures_of(update.message))
    return handler.callback not in (groups.on_migration, groups.on_membership, quiz.on_vote)


def own_limit(update: Update) -> str | None:
    """The name of the update's limit, if it is counted apart from its sender's other updates."""
    if forget.is_answer(update):
        return "forget"
    given = command_in(update.message) if update.message else None
    return given.name if given and given.has_own_limit else None


async def notify(update: Update, context: Context, notice: Notice) -> None:
    limit, press = context.settings.photos_per_hour, update.callback_query
    if update.guest_message:
        await guest.respond(
            update, context, notices.notice(own_language(update, context), notice, limit)
        )
    elif press:  # an alert spends none of the chat's messages, and only the presser sees it
        await toast(
            update, notices.notice(own_language(update, context), notice, limit).striptags()
        )
    elif update.message:
        conversation = await Conversation.of(update, context)
        await conversation.send(notices.notice(conversation.language, notice, limit))
