import io

import pytest
from PIL import Image
from telegram import ForceReply, InlineKeyboardButton, InlineKeyboardMarkup

from sandbox import media
from tests.harness import plain_photo

KEYBOARD = InlineKeyboardMarkup([[InlineKeyboardButton("Top 5", callback_data="top")]])


async def test_a_photo_is_downloaded_and_answered(sandbox, bot, ann):
    sent = ann.send(plain_photo(size=(1600, 1200)), "🐶 /top5")
    (update,) = await bot.get_updates()
    message = update.message
    assert sorted(size.width for size in message.photo) == [90, 320, 800, 1280, 1600]
    assert list(message.parse_caption_entities().values()) == ["/top5"]
    assert message.caption_entities[0].offset == 3

    size = next(size for size in message.photo if size.width == 800)
    data = await (await size.get_file()).download_as_bytearray()
    assert (len(data), Image.open(io.BytesIO(data)).size) == (size.file_size, (800, 600))

    await message.reply_html("A <b>Beagle</b>", do_quote=True, reply_markup=KEYBOARD)
    answer = await sent.answer()
    assert (answer.text, answer.buttons) == ("A Beagle", ["Top 5"])
    assert not ann.chat.unread
    assert [call.params["file_id"] for call in sandbox.calls("download")] == [size.file_id]


async def test_every_kind_of_attachment_is_one_that_the_library_reads(bot, ann, jpeg):
    kinds = {
        "document": media.document(jpeg, "dog.heic", None, thumbnail=jpeg),
        "sticker": media.sticker(jpeg, "animated"),
        "video": media.video(jpeg, cover=jpeg),
        "animation": media.animation(jpeg),
        "live_photo": media.live_photo(jpeg),
        "voice": media.voice(),
    }
    for attachment in kinds.values():
        ann.send(attachment)
    got = dict(zip(kinds, (update.message for update in await bot.get_updates()), strict=True))
    assert all(message[kind] for kind, message in got.items())
    assert got["animation"].document.file_id == got["animation"].animation.file_id
    assert got["live_photo"].photo
    still = await (await got["sticker"].sticker.thumbnail.get_file()).download_as_bytearray()
    assert Image.open(io.BytesIO(still)).format == "WEBP"


def test_a_forward_keeps_its_ids_and_a_new_upload_does_not(sandbox, ann, jpeg):
    photo = media.photo(jpeg)
    first = ann.send(photo)
    held = sandbox.files.held_bytes
    assert sandbox.user("Bob").forward(first).media == first.media
    again = ann.send(photo.anew())
    assert again.media["photo"][-1]["file_unique_id"] != first.media["photo"][-1]["file_unique_id"]
    assert again.photo == jpeg
    assert sandbox.files.held_bytes == held


async def test_the_oldest_files_make_room(sandbox, call, ann):
    sandbox.files.max_bytes = 2500
    ids = [
        ann.send(media.document(bytes([n]) * 1000)).media["document"]["file_id"] for n in range(3)
    ]
    assert sandbox.files.held_bytes == 2000
    assert "temporarily unavailable" in await call("getFile", file_id=ids[0])
    assert (await call("getFile", file_id=ids[2]))["file_size"] == 1000


def test_the_oldest_messages_make_room(monkeypatch, ann):
    monkeypatch.setattr("sandbox.state.MAX_MESSAGES", 2)
    for text in "abc":
        ann.send(text)
    assert [message.text for message in ann.chat.messages.values()] == ["b", "c"]


async def test_files_that_cannot_be_had_or_resent(sandbox, call, ann):
    sandbox.switches.file_sizes = False
    big = ann.send(media.document(bytes(20 * 2**20 + 1))).media["document"]
    assert "file_size" not in big
    assert await call("getFile", file_id=big["file_id"]) == "400 Bad Request: file is too big"
    assert await call("getFile", file_id="x") == "400 Bad Request: invalid file_id"
    assert "Document as Photo" in await call("sendPhoto", chat_id=ann.id, photo=big["file_id"])


async def test_an_uploaded_photo_can_be_resent(bot, ann, jpeg):
    card = await bot.send_photo(ann.id, jpeg, "42")
    await bot.send_photo(ann.id, card.photo[-1].file_id)
    first, second = await ann.chat.next(), await ann.chat.next()
    assert (first.text, first.photo, second.photo) == ("42", jpeg, jpeg)


@pytest.mark.parametrize(
    ("upload", "words"),
    [(b"no image", "Image_process_failed"), (plain_photo(size=(420, 20)), "invalid_dimensions")],
    ids=["not an image", "too narrow"],
)
async def test_bad_uploads_are_refused(bot, ann, upload, words):
    with pytest.raises(Exception, match=words):
        await bot.send_photo(ann.id, upload)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"text": " \n"}, "message text is empty"),
        ({"text": "x" * 4097}, "message is too long"),
        ({"text": "x", "reply_parameters": {"message_id": 9}}, "message to be replied not found"),
        ({"text": "x", "message_thread_id": 1}, "message thread not found"),
        ({"text": "x", "chat_id": 5}, "chat not found"),
        (
            {"text": "x", "reply_markup": {"inline_keyboard": [[{"text": "x"}]]}},
            "text buttons are unallowed in the inline keyboard",
        ),
    ],
)
async def test_refused_sends(call, ann, params, words):
    assert await call("sendMessage", **{"chat_id": ann.id} | params) == f"400 Bad Request: {words}"
    assert not ann.chat.messages


async def test_lengths_count_after_parsing(call, ann, jpeg):
    assert "message_id" in await call(
        "sendMessage", chat_id=ann.id, text="&amp;" * 4096, parse_mode="HTML"
    )
    photo = ann.send(jpeg).media["photo"][0]["file_id"]
    refusal = await call("sendPhoto", chat_id=ann.id, photo=photo, caption="x" * 1025)
    assert refusal == "400 Bad Request: message caption is too long"


async def test_people_who_cannot_be_written_to(sandbox, call, fetch):
    bob = sandbox.user("Bob")

    async def refusal():
        return (await call("sendMessage", chat_id=bob.id, text="x")).removeprefix("403 Forbidden: ")

    assert await refusal() == "bot can't initiate conversation with a user"
    bob.block_bot()
    assert await refusal() == "bot was blocked by the user"
    bob.unblock_bot()
    statuses = [update["my_chat_member"]["new_chat_member"]["status"] for update in await fetch()]
    assert statuses == ["kicked", "member"]
    bob.deactivate()
    assert await refusal() == "user is deactivated"


async def test_refused_edits(bot, call, ann):
    sent = await bot.send_message(ann.id, "same")
    asking = await bot.send_message(ann.id, "photo?", reply_markup=ForceReply())

    async def edit(message_id):
        return await call("editMessageText", chat_id=ann.id, message_id=message_id, text="same")

    assert "message is not modified" in await edit(sent.id)
    assert "message can't be edited" in await edit(asking.id)
    assert "message can't be edited" in await edit(ann.send("mine").id)
    await sent.delete()
    assert "message to edit not found" in await edit(sent.id)


async def test_replies_never_nest_and_edits_arrive_as_such(fetch, ann):
    third = ann.send("c", reply_to=ann.send("b", reply_to=ann.send("a")))
    ann.edit(third, "d")
    *_, reply, edit = await fetch()
    assert reply["message"]["reply_to_message"]["text"] == "b"
    assert "reply_to_message" not in reply["message"]["reply_to_message"]
    assert (reply["message"]["text"], edit["edited_message"]["text"]) == ("c", "d")


async def test_an_album_shares_an_id_and_one_caption(sandbox, fetch, ann, jpeg):
    sandbox.switches.albums_in_order = False
    ann.send_album([jpeg] * 3, "mine", spoiler=True)
    items = [update["message"] for update in await fetch()]
    assert [item.get("caption") for item in items] == [None, None, "mine"]
    assert len({item["media_group_id"] for item in items}) == 1
    assert all(item["has_media_spoiler"] for item in items)


async def test_profile_photos_come_newest_first(bot, ann, jpeg):
    assert (await bot.get_user_profile_photos(ann.id)).total_count == 0
    ann.set_profile_photo(jpeg)
    ann.set_profile_photo(plain_photo(size=(200, 200)))
    photos = await bot.get_user_profile_photos(ann.id, limit=1)
    assert (photos.total_count, len(photos.photos), photos.photos[0][-1].width) == (2, 1, 200)


async def test_menus_and_descriptions_are_kept_by_scope_and_language(sandbox, bot, ann):
    await bot.set_my_commands([("help", "Help")])
    await bot.set_my_commands([("top5", "Fünf")], {"type": "all_group_chats"}, "de")
    await bot.set_my_short_description("Hunde", "de")
    group = sandbox.group(ann)
    assert sandbox.menu(group, "de")[0]["command"] == "top5"
    assert sandbox.menu(group, "es") == sandbox.menu(ann.chat, "de")
    assert (await bot.get_my_commands())[0].command == "help"
    assert (await bot.get_my_short_description("de")).short_description == "Hunde"
