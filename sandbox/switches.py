"""BotFather's settings, and each behaviour of Telegram that is reported but not documented."""

from dataclasses import dataclass


@dataclass(slots=True)
class Switches:
    """All can be changed while the sandbox runs. The defaults assume the less helpful Telegram."""

    # BotFather. A group keeps the privacy mode that was set when the bot joined it.
    privacy_mode: bool = True
    inline_mode: bool = True
    guest_mode: bool = True

    # What gets through privacy mode.
    command_in_caption: bool = False
    mention_in_text: bool = False
    mention_in_caption: bool = False
    rest_of_album: bool = False
    reply_target_in_groups: bool = False
    reply_target_in_supergroups: bool = True

    private_topic_ids: bool = False
    albums_in_order: bool = True
    file_sizes: bool = True
    malformed_token_is_404: bool = False

    # Seconds in which a query must be answered.
    inline_deadline: float = 10
    callback_deadline: float = 15
    guest_deadline: float = 15

    # One message a second in a chat after a burst, 20 a minute in a group, 30 a second in all.
    send_limits: bool = False
    chat_burst: int = 3
    edits_are_limited: bool = True
    chat_actions_are_limited: bool = False

    first_webhook_retry: float = 1
