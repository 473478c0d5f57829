"""The Bot API's methods. Each function is named after its method, and any other is a 404."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bot.sandbox.chats import Chat, Group
from bot.sandbox.content import Content, checked_markup, photo_content, result_content, text_content
from bot.sandbox.formatting import formatted
from bot.sandbox.messages import Message
from bot.sandbox.protocol import ApiError, Json, present
from bot.sandbox.world import World

Method = Callable[[World, Json], object]
M = TypeVar("M", bound=Method)

MAX_INLINE_RESULTS = 50

METHODS: dict[str, Method] = {}


def method(function: M) -> M:
    METHODS[re.sub(r"_(.)", lambda found: found[1].upper(), function.__name__)] = function
    return function


# Getting updates


@method
async def get_updates(world: World, params: Json) -> list[Json]:
    if world.webhook.url:
        raise ApiError(
            409,
            "can't use getUpdates method while webhook is active; "
            "use deleteWebhook to delete the webhook first",
        )
    _choose_updates(world, params)
    return await world.updates.poll(
        params.get("offset", 0), params.get("limit", 100), params.get("timeout", 0)
    )


@method
async def set_webhook(world: World, params: Json) -> bool:
    if not params["url"]:
        return await delete_webhook(world, params)
    await world.webhook.set(
        params["url"], params.get("secret_token", ""), params.get("max_connections", 40)
    )
    _choose_updates(world, params)
    return True


@method
async def delete_webhook(world: World, params: Json) -> bool:
    await world.webhook.delete()
    _choose_updates(world, params)
    return True


@method
def get_webhook_info(world: World, params: Json) -> Json:
    return world.webhook.info() | present(allowed_updates=world.updates.allowed or None)


def _choose_updates(world: World, params: Json) -> None:
    world.updates.allowed = params.get("allowed_updates", world.updates.allowed)
    if params.get("drop_pending_updates"):
        world.updates.pending.clear()


# The bot's own profile


@method
def get_me(world: World, params: Json) -> Json:
    return world.bot | {
        "can_join_groups": True,
        "can_read_all_group_messages": not world.switches.privacy_mode,
        "supports_inline_queries": world.switches.inline_mode,
        "supports_guest_queries": world.switches.guest_mode,
    }


@method
def set_my_commands(world: World, params: Json) -> bool:
    if not all(re.fullmatch(r"[a-z0-9_]{1,32}", entry["command"]) for entry in params["commands"]):
        raise ApiError(400, "BOT_COMMAND_INVALID")
    world.menus[_menu_key(params)] = params["commands"]
    return True


@method
def get_my_commands(world: World, params: Json) -> list[Json]:
    return world.menus.get(_menu_key(params), [])


def _menu_key(params: Json) -> tuple[str, str]:
    return params.get("scope", {"type": "default"})["type"], params.get("language_code", "")


def _set_profile(field: str, world: World, params: Json) -> bool:
    world.profile[field, params.get("language_code", "")] = params.get(field, "")
    return True


def _get_profile(field: str, world: World, params: Json) -> Json:
    return {field: world.profile.get((field, params.get("language_code", "")), "")}


for _field in ("name", "description", "short_description"):
    _name = _field.title().replace("_", "")
    METHODS[f"setMy{_name}"] = partial(_set_profile, _field)
    METHODS[f"getMy{_name}"] = partial(_get_profile, _field)


# Files and people


@method
def get_file(world: World, params: Json) -> Json:
    return world.files.locate(params["file_id"])


@method
def get_user_profile_photos(world: World, params: Json) -> Json:
    if params["user_id"] not in world.users:
        raise ApiError(400, "user not found")
    photos = world.users[params["user_id"]].profile_photos
    page = photos[params.get("offset", 0) :][: params.get("limit", 100)]
    return {
        "total_count": len(photos),
        "photos": [world.files.publish(photo)["photo"] for photo in page],
    }


@method
def get_chat_member(world: World, params: Json) -> Json:
    chat = _chat(world, params)
    if isinstance(chat, Group):
        chat.check_member()
    if params["user_id"] == world.bot["id"]:
        return chat.member(world.bot)
    if params["user_id"] not in world.users:
        raise ApiError(400, "member not found")
    return chat.member(world.users[params["user_id"]].to_json())


@method
def get_chat_administrators(world: World, params: Json) -> list[Json]:
    chat = _chat(world, params)
    if not isinstance(chat, Group):
        raise ApiError(400, "there are no administrators in the private chat")
    chat.check_member()
    return [chat.member(user.to_json()) for user in (chat.owner, *chat.admins)]


def _chat(world: World, params: Json) -> Chat:
    if params["chat_id"] not in world.chats:
        raise ApiError(400, "chat not found")
    return world.chats[params["chat_id"]]


# Sending


@method
def send_message(world: World, params: Json) -> Json:
    return _send(world, params, text_content(params, checked_markup(params)))


@method
def send_photo(world: World, params: Json) -> Json:
    content = photo_content(world.files, params["photo"], params, checked_markup(params))
    return _send(world, params, content)


@method
def send_chat_action(world: World, params: Json) -> bool:
    chat = _chat(world, params)
    chat.check_send()
    _topic(chat, params)
    if world.switches.chat_actions_are_limited:
        world.limits.spend(chat.id)
    chat.last_action = (params["action"], time.monotonic())
    return True


@method
def delete_message(world: World, params: Json) -> bool:
    chat = _chat(world, params)
    message = chat.messages.get(params["message_id"])
    if not message:
        raise ApiError(400, "message to delete not found")
    if not (message.from_bot or chat.type == "private" or chat.bot_status == "administrator"):
        raise ApiError(400, "message can't be deleted")
    message.delete()
    return True


def _send(world: World, params: Json, content: Content) -> Json:
    chat = _chat(world, params)
    chat.check_send(photo=bool(content.media))
    message = content.message(chat, world.bot)
    if reply := params.get("reply_parameters"):
        message.reply_to = chat.messages.get(reply["message_id"])
        if not message.reply_to and not reply.get("allow_sending_without_reply"):
            raise ApiError(400, "message to be replied not found")
    message.topic = _topic(chat, params) or (message.reply_to.topic if message.reply_to else None)
    if message.topic and message.topic.id in chat.closed_topics:
        raise ApiError(400, "TOPIC_CLOSED")
    message.extras = present(
        has_media_spoiler=params.get("has_spoiler") or None,
        has_protected_content=params.get("protect_content") or None,
    )
    world.limits.spend(chat.id)
    return chat.add(message).to_json()


def _topic(chat: Chat, params: Json) -> Message | None:
    if "message_thread_id" not in params:
        return None
    topic = chat.messages.get(params["message_thread_id"])
    if not topic or "forum_topic_created" not in topic.extras:
        raise ApiError(400, "message thread not found")
    return topic


# Editing


@method
def edit_message_text(world: World, params: Json) -> Json | bool:
    message = _to_edit(world, params)
    if message.media:
        raise ApiError(400, "there is no text in the message to edit")
    return _edit(message, text_content(params, checked_markup(params)))


@method
def edit_message_caption(world: World, params: Json) -> Json | bool:
    message = _to_edit(world, params)
    if not message.media:
        raise ApiError(400, "there is no caption in the message to edit")
    content = Content(formatted(params, "caption"), message.media, checked_markup(params))
    return _edit(message, content)


@method
def edit_message_media(world: World, params: Json) -> Json | bool:
    message, media = _to_edit(world, params), params["media"]
    source = media["media"]
    if source.startswith("attach://"):
        if message.inline_id:
            raise ApiError(400, "invalid message content specified")
        source = params[source.removeprefix("attach://")]
    if not message.inline_id:
        message.chat.check_send(photo=True)
    return _edit(message, photo_content(world.files, source, media, checked_markup(params)))


@method
def edit_message_reply_markup(world: World, params: Json) -> Json | bool:
    message = _to_edit(world, params)
    return _edit(message, replace(Content.of(message), markup=checked_markup(params)))


def _to_edit(world: World, params: Json) -> Message:
    if "inline_message_id" in params:
        message = world.inline_messages.get(params["inline_message_id"])
        if not message or message.deleted:
            raise ApiError(400, "MESSAGE_ID_INVALID")
        return message
    chat = _chat(world, params)
    chat.check_send()
    message = chat.messages.get(params["message_id"])
    if not message:
        raise ApiError(400, "message to edit not found")
    if not message.from_bot or message.forces_reply:
        raise ApiError(400, "message can't be edited")
    return message


def _edit(message: Message, content: Content) -> Json | bool:
    world = message.chat.world
    if content == Content.of(message):
        raise ApiError(
            400,
            "message is not modified: specified new message content and reply markup are exactly "
            "the same as a current content and reply markup of the message",
        )
    if world.switches.edits_are_limited and not message.inline_id:
        world.limits.spend(message.chat.id)
    content.put_in(message)
    message.edits += 1
    message.extras["edit_date"] = int(time.time())
    message.chat.touch()
    return True if message.inline_id else message.to_json()


# Answering queries


@method
def answer_callback_query(world: World, params: Json) -> bool:
    if len(params.get("text", "")) > 200:
        raise ApiError(400, "MESSAGE_TOO_LONG")
    world.queries.settle("callback", params)
    return True


@method
def answer_inline_query(world: World, params: Json) -> bool:
    results = params["results"]
    if len(results) > MAX_INLINE_RESULTS:
        raise ApiError(400, "RESULTS_TOO_MUCH")
    if len({result["id"] for result in results}) < len(results):
        raise ApiError(400, "RESULT_ID_DUPLICATE")
    if len(params.get("next_offset", "").encode()) > 64:
        raise ApiError(400, "NEXT_OFFSET_INVALID")
    start = params.get("button", {}).get("start_parameter", "-")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", start):
        raise ApiError(400, "START_PARAM_INVALID")
    for result in results:
        result_content(world.files, result)
    world.queries.settle("inline", params)
    return True


@method
def answer_guest_query(world: World, params: Json) -> Json:
    content = result_content(world.files, params["result"])
    summons = world.queries.settle("guest", params).message
    assert summons
    message = content.message(summons.chat, world.bot)
    message.reply_to, message.topic = summons, summons.topic
    message.extras["guest_bot_caller_user"] = summons.sender
    world.make_editable(message)
    summons.chat.add(message)
    return {"inline_message_id": message.inline_id}
