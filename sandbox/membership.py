"""The Bot API's ChatMember for each status."""

from sandbox.protocol import Json

_ADMIN_RIGHTS = (
    "can_be_edited",
    "can_manage_chat",
    "can_delete_messages",
    "can_manage_video_chats",
    "can_restrict_members",
    "can_promote_members",
    "can_change_info",
    "can_invite_users",
    "can_post_stories",
    "can_edit_stories",
    "can_delete_stories",
)
_MEMBER_RIGHTS = (
    "can_send_audios",
    "can_send_documents",
    "can_send_videos",
    "can_send_video_notes",
    "can_send_voice_notes",
    "can_send_polls",
    "can_send_other_messages",
    "can_add_web_page_previews",
    "can_react_to_messages",
    "can_edit_tag",
    "can_change_info",
    "can_invite_users",
    "can_pin_messages",
    "can_manage_topics",
)


def member(user: Json, status: str, may_write: bool = True, may_send_photos: bool = True) -> Json:
    details: dict[str, Json] = {
        "creator": {"is_anonymous": False},
        "administrator": {"is_anonymous": False, **dict.fromkeys(_ADMIN_RIGHTS, True)},
        "kicked": {"until_date": 0},
        "restricted": {
            "is_member": True,
            "until_date": 0,
            "can_send_messages": may_write,
            "can_send_photos": may_send_photos,
            **dict.fromkeys(_MEMBER_RIGHTS, False),
        },
    }
    return {"status": status, "user": user, **details.get(status, {})}
