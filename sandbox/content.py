"""Turns what the bot asks to show into a message's content, refusing what Telegram refuses."""

from dataclasses import dataclass, field

from sandbox.chats import Chat, Message
from sandbox.files import FileStore
from sandbox.formatting import Text, formatted
from sandbox.protocol import ApiError, Json, Upload, present

MAX_CALLBACK_BYTES = 64
MAX_POLL_OPTIONS = 12


@dataclass(frozen=True, slots=True)
class Content:
    body: Text
    media: Json = field(default_factory=dict)
    markup: Json | None = None
    link_preview: Json | None = None

    @classmethod
    def of(cls, message: Message) -> Content:
        return cls(message.body, message.media, message.markup, message.link_preview)

    def message(self, chat: Chat, sender: Json) -> Message:
        message = Message(chat, sender)
        self.put_in(message)
        return message

    def put_in(self, message: Message) -> None:
        message.body, message.media = self.body, self.media
        message.markup, message.link_preview = self.markup, self.link_preview


def text_content(params: Json, markup: Json | None, name: str = "text") -> Content:
    return Content(formatted(params, name), {}, markup, params.get("link_preview_options"))


def photo_content(
    files: FileStore, source: Upload | str, params: Json, markup: Json | None
) -> Content:
    caption = formatted(params, "caption")
    return Content(caption, files.publish(files.photo_to_send(source)), markup)


def poll_content(poll_id: int, params: Json, markup: Json | None) -> Content:
    options, kind = params["options"], params.get("type", "regular")
    right = params.get("correct_option_ids")
    if not 1 <= len(options) <= MAX_POLL_OPTIONS:
        raise ApiError(400, f"poll can't have more than {MAX_POLL_OPTIONS} options, or none")
    if kind == "quiz" and not (right and set(right) <= set(range(len(options)))):
        raise ApiError(400, "wrong correct option ID specified")
    poll = present(
        id=str(poll_id),
        question=params["question"],
        options=[
            {"persistent_id": str(number), "text": option["text"], "voter_count": 0}
            for number, option in enumerate(options)
        ],
        total_voter_count=0,
        is_closed=False,
        is_anonymous=params.get("is_anonymous", True),
        type=kind,
        allows_multiple_answers=False,
        allows_revoting=False,
        members_only=False,
        correct_option_ids=right,
        explanation=params.get("explanation"),
    )
    return Content(Text(), {"poll": poll}, markup)


def result_content(files: FileStore, result: Json) -> Content:
    """What choosing an inline result sends."""
    if not 1 <= len(result["id"].encode()) <= 64:
        raise ApiError(400, "RESULT_ID_INVALID")
    markup = checked_markup(result)
    if result["type"] == "photo":
        source = result.get("photo_file_id") or result["photo_url"]
        picture = photo_content(files, source, result, markup)
        if "input_message_content" not in result:
            return picture
    return text_content(result["input_message_content"], markup, "message_text")


def checked_markup(params: Json) -> Json | None:
    markup: Json | None = params.get("reply_markup")
    if not markup or markup.get("inline_keyboard") == []:
        return None
    for row in markup.get("inline_keyboard", []):
        for button in row:
            if button.keys() <= {"text", "style", "icon_custom_emoji_id"}:
                raise ApiError(400, "text buttons are unallowed in the inline keyboard")
            if not 1 <= len(button.get("callback_data", "-").encode()) <= MAX_CALLBACK_BYTES:
                raise ApiError(400, "BUTTON_DATA_INVALID")
    return markup
