"""The Bot API's methods. Each function is named after its method, and any other is a 404."""

import re
import time
from collections.abc import Callable
from functools import partial

from sandbox.chats import Chat, Message
from sandbox.content import (
    Content,
    checked_markup,
    photo_content,
    poll_content,
    result_content,
    text_content,
)
from sandbox.groups import Group
from sandbox.protocol import ApiError, Json, present
from sandbox.state import TelegramState

Method = Callable[[TelegramState, Json], object]

MAX_INLINE_RESULTS = 50

METHODS: dict[str, Method] = {}


def method[M: Method](function: M) -> M:
    METHODS[re.sub(r"_(.)", lambda found: found[1].upper(), function.__name__)] = function
    return function


# Getting updates


@method
async def get_updates(state: TelegramState, params: Json) -> list[Json]:
    if state.webhook.url:
        raise ApiError(
            409,
            "can't use getUpdates method while webhook is active; "
            "use deleteWebhook to delete the webhook first",
        )
    _choose_updates(state, params)
    return await state.updates.poll(
        params.get("offset", 0), params.get("limit", 100), params.get("timeout", 0)
    )


@method
async def set_webhook(state: TelegramState, params: Json) -> bool:
    if not params["url"]:
        return await delete_webhook(state, params)
    await state.webhook.set(
        params["url"], params.get("secret_token", ""), params.get("max_connections", 40)
    )
    _choose_updates(state, params)
    return True


@method
async def delete_webhook(state: TelegramState, params: Json) -> bool:
    await state.webhook.delete()
    _choose_updates(state, params)
    return True


@method
def get_webhook_info(state: TelegramState, params: Json) -> Json:
    return state.webhook.info() | present(allowed_updates=state.updates.allowed or None)


def _choose_updates(state: TelegramState, params: Json) -> None:
    state.updates.allowed = params.get("allowed_updates", state.updates.allowed)
    if params.get("drop_pending_updates"):
        state.updates.pending.clear()


# The bot's own profile


@method
def get_me(state: TelegramState, params: Json) -> Json:
    return state.bot | {
        "can_join_groups": True,
        "can_read_all_group_messages": not state.switches.privacy_mode,
        "supports_inline_queries": state.switches.inline_mode,
        "supports_guest_queries": state.switches.guest_mode,
    }


@method
def set_my_commands(state: TelegramState, params: Json) -> bool:
    if not all(re.fullmatch(r"[a-z0-9_]{1,32}", entry["command"]) for entry in params["commands"]):
        raise ApiError(400, "BOT_COMMAND_INVALID")
    state.menus[_menu_key(params)] = params["commands"]
    return True


@method
def get_my_commands(state: TelegramState, params: Json) -> list[Json]:
    return state.menus.get(_menu_key(params), [])


def _menu_key(params: Json) -> tuple[str, str]:
    return params.get("scope", {"type": "default"})["type"], params.get("language_code", "")


def _set_profile(field: str, state: TelegramState, params: Json) -> bool:
    state.profile[field, params.get("language_code", "")] = params.get(field, "")
    return True


def _get_profile(field: str, state: TelegramState, params: Json) -> Json:
    return {field: state.profile.get((field, params.get("language_code", "")), "")}


for _field in ("description", "short_description"):
    _name = _field.title().replace("_", "")
    METHODS[f"setMy{_name}"] = partial(_set_profile, _field)
    METHODS[f"getMy{_name}"] = partial(_get_profile, _field)


# Files and people


@method
def get_file(state: TelegramState, params: Json) -> Json:
    return state.files.locate(params["file_id"])


@method
def get_user_profile_photos(state: TelegramState, params: Json) -> Json:
    if params["user_id"] not in state.users:
        raise ApiError(400, "user not found")
    photos = state.users[params["user_id"]].profile_photos
    page = photos[params.get("offset", 0) :][: params.get("limit", 100)]
    return {
        "total_count": len(photos),
        "photos": [state.files.publish(photo)["photo"] for photo in page],
    }


@method
def get_chat_member(state: TelegramState, params: Json) -> Json:
    chat = _chat(state, params)
    if isinstance(chat, Group):
        chat.check_member()
    if params["user_id"] == state.bot["id"]:
        return chat.member(state.bot)
    if isinstance(chat, Group) and chat.hides_members and chat.bot_status != "administrator":
        raise ApiError(400, "CHAT_ADMIN_REQUIRED")
    if params["user_id"] not in state.users:
        raise ApiError(400, "member not found")
    return chat.member(state.users[params["user_id"]].to_json())


@method
def get_chat_administrators(state: TelegramState, params: Json) -> list[Json]:
    chat = _chat(state, params)
    if not isinstance(chat, Group):
        raise ApiError(400, "there are no administrators in the private chat")
    chat.check_member()
    people = [person.to_json() for person in (chat.owner, *chat.admins)]
    members = map(chat.member, [*people, state.bot])
    return [each for each in members if each["status"] in ("creator", "administrator")]


def _chat(state: TelegramState, params: Json) -> Chat:
    if params["chat_id"] not in state.chats:
        raise ApiError(400, "chat not found")
    return state.chats[params["chat_id"]]


# Sending


@method
def send_message(state: TelegramState, params: Json) -> Json:
    return _send(state, params, text_content(params, checked_markup(params)))


@method
def send_photo(state: TelegramState, params: Json) -> Json:
    content = photo_content(state.files, params["photo"], params, checked_markup(params))
    return _send(state, params, content)


@method
def send_poll(state: TelegramState, params: Json) -> Json:
    _chat(state, params).check_poll()
    return _send(state, params, poll_content(state.new_id(), params, checked_markup(params)))


@method
def send_chat_action(state: TelegramState, params: Json) -> bool:
    chat = _chat(state, params)
    chat.check_send()
    _topic(chat, params)
    if state.switches.chat_actions_are_limited:
        state.limits.spend(chat.id)
    chat.last_action = (params["action"], time.monotonic())
    return True


@method
def delete_message(state: TelegramState, params: Json) -> bool:
    chat = _chat(state, params)
    message = chat.messages.get(params["message_id"])
    if not message:
        raise ApiError(400, "message to delete not found")
    if not (message.from_bot or chat.type == "private" or chat.bot_status == "administrator"):
        raise ApiError(400, "message can't be deleted")
    message.delete()
    return True


def _send(state: TelegramState, params: Json, content: Content) -> Json:
    chat = _chat(state, params)
    chat.check_send(photo=bool(content.media))
    message = content.message(chat, state.bot)
    if message.preview_url and not chat.bot_may_send_previews:
        raise ApiError(400, "CHAT_SEND_WEBPAGE_FORBIDDEN")
    direct_topic = params.get("direct_messages_topic_id")
    if chat.is_direct_messages and not direct_topic:
        raise ApiError(400, "channel direct messages topic must be specified")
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
        direct_messages_topic=direct_topic and {"topic_id": direct_topic},
    )
    state.limits.spend(chat.id)
    return chat.add(message).to_json()


def _topic(chat: Chat, params: Json) -> Message | None:
    if "message_thread_id" not in params:
        return None
    topic = chat.messages.get(params["message_thread_id"])
    refused = chat.type == "private" and not chat.state.switches.private_topic_ids
    if refused or not topic or "forum_topic_created" not in topic.extras:
        raise ApiError(400, "message thread not found")
    return topic


# Editing


@method
def edit_message_text(state: TelegramState, params: Json) -> Json | bool:
    message = _to_edit(state, params)
    if message.media:
        raise ApiError(400, "there is no text in the message to edit")
    return _edit(state, message, text_content(params, checked_markup(params)))


def _to_edit(state: TelegramState, params: Json) -> Message:
    if "inline_message_id" in params:
        message = state.inline_messages.get(params["inline_message_id"])
        if not message or message.deleted:
            raise ApiError(400, "MESSAGE_ID_INVALID")
        return message
    chat = _chat(state, params)
    chat.check_send()
    message = chat.messages.get(params["message_id"])
    if not message:
        raise ApiError(400, "message to edit not found")
    if not message.from_bot or message.forces_reply:
        raise ApiError(400, "message can't be edited")
    return message


def _edit(state: TelegramState, message: Message, content: Content) -> Json | bool:
    if content == Content.of(message):
        raise ApiError(
            400,
            "message is not modified: specified new message content and reply markup are exactly "
            "the same as a current content and reply markup of the message",
        )
    if state.switches.edits_are_limited and not message.inline_id:
        state.limits.spend(message.chat.id)
    content.put_in(message)
    message.edits += 1
    message.extras["edit_date"] = int(time.time())
    message.chat.touch()
    return True if message.inline_id else message.to_json()


# Answering queries


@method
def answer_callback_query(state: TelegramState, params: Json) -> bool:
    if len(params.get("text", "")) > 200:
        raise ApiError(400, "MESSAGE_TOO_LONG")
    state.queries.settle("callback", params)
    return True


@method
def answer_inline_query(state: TelegramState, params: Json) -> bool:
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
        result_content(state.files, result)
    state.queries.settle("inline", params)
    return True


@method
def answer_guest_query(state: TelegramState, params: Json) -> Json:
    content = result_content(state.files, params["result"])
    summons = state.queries.settle("guest", params).message
    assert summons
    message = content.message(summons.chat, state.bot)
    message.reply_to, message.topic = summons, summons.topic
    message.extras["guest_bot_caller_user"] = summons.sender
    state.make_editable(message)
    summons.chat.add(message)
    return {"inline_message_id": message.inline_id}
