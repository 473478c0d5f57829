import pytest

from sandbox import media


@pytest.fixture
def group(sandbox, ann):
    return sandbox.group(ann)


@pytest.mark.parametrize(
    ("text", "as_caption", "switch"),
    [
        ("/top5@sandbox_dog_bot", True, "command_in_caption"),
        ("hey @sandbox_dog_bot", False, "mention_in_text"),
        ("@Sandbox_Dog_Bot", True, "mention_in_caption"),
    ],
)
def test_unverified_cases_are_switches(sandbox, ann, group, jpeg, text, as_caption, switch):
    content = (jpeg, text) if as_caption else (text,)
    assert not ann.send(*content, chat=group).update
    setattr(sandbox.switches, switch, True)
    assert ann.send(*content, chat=group).update


async def test_what_privacy_mode_lets_through(sandbox, bot, ann, group, jpeg):
    assert not ann.send(jpeg, chat=group).update
    assert not ann.send("/top5", chat=group).update
    assert not ann.send("/top5@other_bot", chat=group).update
    assert ann.send(f"/top5{sandbox.mention}", chat=group).update

    await bot.send_message(group.id, "Which photo?")
    assert ann.send("/top5", chat=group).update
    assert ann.send(jpeg, reply_to=await group.next()).update

    rival = sandbox.user("Rival")
    rival.is_bot = True
    assert not rival.send(f"/top5{sandbox.mention}", chat=group).update
    assert not ann.send("/top5", chat=group).update


def test_the_rest_of_a_captioned_album(sandbox, ann, group, jpeg):
    def delivered():
        album = ann.send_album([jpeg] * 2, f"/breed{sandbox.mention}", chat=group)
        return [bool(item.update) for item in album]

    sandbox.switches.command_in_caption = True
    assert delivered() == [True, False]
    sandbox.switches.rest_of_album = True
    assert delivered() == [True, True]


async def test_privacy_off_needs_the_bot_added_again(sandbox, bot, ann, group, jpeg):
    sandbox.switches.privacy_mode = False
    assert (await bot.get_me()).can_read_all_group_messages
    assert not ann.send(jpeg, chat=group).update
    group.kick_bot()
    group.add_bot()
    assert ann.send(jpeg, chat=group).update


def test_an_admin_bot_gets_everything(ann, group, jpeg):
    group.promote_bot()
    assert ann.send(jpeg, chat=group).update


@pytest.mark.parametrize(("kind", "shown"), [("group", False), ("supergroup", True)])
def test_privacy_mode_can_hide_the_photo_replied_to(sandbox, ann, jpeg, kind, shown):
    photo = ann.send(jpeg, chat=sandbox.group(ann, kind=kind))
    command = ann.send(f"/top5{sandbox.mention}", reply_to=photo)
    assert ("reply_to_message" in command.update["message"]) is shown


async def test_forum_topics(sandbox, bot, call, ann):
    forum = sandbox.group(ann, kind="forum")
    topic = forum.open_topic("Puppies", ann)
    sent = ann.send(f"/help{sandbox.mention}", topic=topic)
    (update,) = await bot.get_updates()
    assert update.message.reply_to_message.forum_topic_created.name == "Puppies"
    await update.message.reply_text("here")
    assert (await sent.answer()).topic is topic

    forum.closed_topics.add(topic.id)
    assert "TOPIC_CLOSED" in await call(
        "sendMessage", chat_id=forum.id, message_thread_id=topic.id, text="x"
    )


async def test_a_reply_thread_is_no_topic(sandbox, call, ann, group):
    reply = ann.send(f"/top5{sandbox.mention}", reply_to=ann.send("hi", chat=group))
    message = reply.update["message"]
    assert "is_topic_message" not in message
    assert "message thread not found" in await call(
        "sendMessage", chat_id=group.id, message_thread_id=message["message_thread_id"], text="x"
    )


async def test_senders_who_are_chats(bot, ann, group, jpeg):
    group.promote_bot()
    ann.send("a", chat=group, anonymous=True)
    ann.send("b", chat=group, as_channel=True)
    ann.send("c", topic=group.channel_post(media.photo(jpeg)))
    admin, channel, post, comment = [update.message for update in await bot.get_updates()][1:]
    assert (admin.from_user.id, admin.sender_chat.id) == (1087968824, group.id)
    assert (channel.from_user.id, channel.sender_chat.type) == (136817688, "channel")
    assert (post.from_user.id, post.is_automatic_forward) == (777000, True)
    assert comment.reply_to_message.id == post.id


async def test_the_bot_joins_is_muted_and_is_kicked(sandbox, bot, call, ann, jpeg):
    group = sandbox.group(ann, with_bot=False)
    photo = ann.send(jpeg).media["photo"][0]["file_id"]

    async def say():
        return await call("sendMessage", chat_id=group.id, text="x")

    assert await say() == "403 Forbidden: bot is not a member of the supergroup chat"
    group.add_bot()
    group.restrict_bot(text=True)
    assert "message_id" in await say()
    assert "rights to send photos" in await call("sendPhoto", chat_id=group.id, photo=photo)
    group.restrict_bot()
    assert await say() == "400 Bad Request: not enough rights to send text messages to the chat"
    group.kick_bot()
    assert await say() == "403 Forbidden: bot was kicked from the supergroup chat"

    updates = await bot.get_updates()
    changes = [update.my_chat_member for update in updates if update.my_chat_member]
    statuses = [change.new_chat_member.status for change in changes]
    assert statuses == ["member", "restricted", "restricted", "kicked"]
    assert updates[2].message.new_chat_members[0].id == bot.id


async def test_migration(sandbox, bot, ann):
    group = sandbox.group(ann, kind="group")
    successor = group.migrate()
    old, new = await bot.get_updates()
    assert old.message.migrate_to_chat_id == successor.id
    assert new.message.migrate_from_chat_id == group.id
    with pytest.raises(Exception, match="migrated") as refusal:
        await bot.send_message(group.id, "x")
    assert refusal.value.new_chat_id == successor.id


async def test_who_is_an_admin(sandbox, bot, ann, group):
    bob, eve = sandbox.user("Bob"), sandbox.user("Eve")
    group.admins.append(bob)
    members = [await bot.get_chat_member(group.id, user.id) for user in (ann, bob, eve)]
    assert [member.status for member in members] == ["creator", "administrator", "member"]


async def test_hidden_members_leave_the_admins_in_sight(sandbox, ann, call):
    group = sandbox.group(ann)
    group.hides_members = True
    member = {"chat_id": group.id, "user_id": ann.id}
    assert await call("getChatMember", **member) == "400 Bad Request: CHAT_ADMIN_REQUIRED"
    [owner] = await call("getChatAdministrators", chat_id=group.id)
    assert owner["user"]["id"] == ann.id
    group.promote_bot()
    assert await call("getChatMember", **member) == owner
    assert len(await call("getChatAdministrators", chat_id=group.id)) == 2


async def test_previews_private_topics_and_direct_messages_have_their_refusals(sandbox, ann, call):
    group, inbox = sandbox.group(ann), sandbox.group(ann, kind="direct messages")
    group.bot_may_send_previews = False
    topic = ann.chat.open_topic("Walks", ann)
    for chat, refused, taken, words in (
        (group, {}, {"link_preview_options": {"is_disabled": True}}, "WEBPAGE_FORBIDDEN"),
        (ann.chat, {"message_thread_id": topic.id}, {}, "message thread not found"),
        (inbox, {}, {"direct_messages_topic_id": ann.id}, "topic must be specified"),
    ):
        message = {"chat_id": chat.id, "text": "https://dog.example"}
        assert (await call("sendMessage", **message, **refused)).endswith(words)
        assert (await call("sendMessage", **message, **taken))["text"] == message["text"]
