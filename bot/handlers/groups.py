"""Joining and leaving a group, and its settings."""

from markupsafe import Markup
from telegram import (
    Chat,
    ChatMember,
    ChatMemberRestricted,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    Update,
)

from bot.context import Context
from bot.handlers import user_settings
from bot.handlers.buttons import in_rows, keyboard
from bot.handlers.callbacks import Alert
from bot.handlers.conversation import Conversation, own_language
from bot.handlers.messages import message_of
from bot.wording import group_settings, guidance
from bot.wording.language import get_language
from core.breeds import LANGUAGES

# A button names the state that it sets, so pressing twice, or on an old panel, does no harm.
SETTING_PATTERN = rf"^set:(?:automatic:(?P<on>[01])|language:(?P<code>{'|'.join(LANGUAGES)}|))$"


async def on_membership(update: Update, context: Context) -> None:
    change, groups = update.my_chat_member, context.storage.groups
    if change is None or change.chat.type not in (Chat.GROUP, Chat.SUPERGROUP):
        return
    if not _is_in(change.new_chat_member):
        await groups.leave(change.chat.id)
        return
    await groups.note_membership(change.chat.id, update.update_id)
    if _is_in(change.old_chat_member):
        return
    me = await context.bot.get_me()  # BotFather's switch may have moved since we started
    await groups.join(change.chat.id, privacy_mode=not me.can_read_all_group_messages)
    if not (change.chat.is_direct_messages or await groups.was_greeted(change.chat.id)):
        conversation = await Conversation.of(update, context)
        automatic = conversation.group and conversation.group.automatic
        greeting = guidance.automatic_greeting if automatic else guidance.greeting
        await conversation.send(greeting(conversation.language, context.bot.username))
        await groups.mark_greeted(change.chat.id)


async def on_migration(update: Update, context: Context) -> None:
    message = message_of(update)
    await context.storage.groups.move(
        message.migrate_from_chat_id or message.chat_id,
        message.migrate_to_chat_id or message.chat_id,
    )


async def on_settings(update: Update, context: Context) -> None:
    conversation = await Conversation.of(update, context)
    if conversation.is_private:
        await conversation.send(*user_settings.panel(conversation))
    else:
        await conversation.send(*await _panel(conversation))


async def on_setting(update: Update, context: Context) -> Alert:
    conversation, data = await Conversation.of(update, context), context.match
    assert data is not None
    if not await conversation.is_admin(conversation.sender):
        return group_settings.admins_only(own_language(update, context))
    if data["on"]:
        await conversation.storage.groups.set_automatic(conversation.chat.id, on=data["on"] == "1")
    else:
        await conversation.storage.groups.set_language(conversation.chat.id, data["code"])
    in_new_language = await Conversation.of(update, context)
    await in_new_language.rewrite(*await _panel(in_new_language))
    return None


async def _panel(conversation: Conversation) -> tuple[Markup, InlineKeyboardMarkup]:
    language, settings = conversation.language, conversation.group
    assert settings is not None
    sees_photos = await conversation.sees_every_photo()
    if settings.automatic:
        switch = _setting(language.label("🔕 Turn automatic answers off"), "automatic:0")
    else:
        switch = _setting(language.label("🔔 Turn automatic answers on"), "automatic:1")
    names = {code: get_language(code).name for code in LANGUAGES}
    names[""] = language.label("Each sender's own")
    choices = [
        _setting(f"✓ {name}" if code == (settings.language or "") else name, f"language:{code}")
        for code, name in names.items()
    ]
    text = group_settings.panel(language, automatic=settings.automatic, sees_photos=sees_photos)
    return text, keyboard([switch], *in_rows(choices, 2))


def _setting(label: str, data: str) -> InlineKeyboardButton:
    return InlineKeyboardButton(label, callback_data=f"set:{data}")


def _is_in(member: ChatMember) -> bool:
    if isinstance(member, ChatMemberRestricted):
        return member.is_member
    return member.status not in (ChatMember.LEFT, ChatMember.BANNED)
