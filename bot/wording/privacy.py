"""What is kept, and for how long. docs/privacy.md gives the keys behind each line."""

from markupsafe import Markup

from bot.wording.language import Language, lines, paragraphs


def policy(
    language: Language,
    *,
    days: int,
    note_hours: int,
    group_days: int,
    idle_days: int,
    score_days: int,
    photos_in_memory: bool,
    files_are_rewritten: bool,
) -> Markup:
    if photos_in_memory:
        photos = language.say(
            "<b>Photos</b>: only in memory, until I've answered. Never on a disk."
        )
    else:
        photos = language.say(
            "<b>Photos</b>: in my work queue, until I've answered. "
            "Whoever runs me lets that queue be saved to a disk."
        )
    kept = [
        photos,
        language.say(
            "<b>Your messages to me</b>, without names: until I've answered, a week at most. "
            "Of a group's other photos I store no caption."
        ),
        language.say(
            "<b>Results</b>, for {time}: the answer, Telegram's reference to the photo, and the "
            "IDs of the chat, the messages and who sent and asked. Only you see your history.",
            time=language.amount(days, "duration-day"),
        ),
        language.say(
            "<b>Notes</b>, for {time}: references to your albums and your last photo in each chat "
            "where I see them, and what you were in the middle of asking.",
            time=language.amount(note_hours, "duration-hour"),
        ),
        language.say(
            "<b>Corrections</b>: with the result, and afterwards only as a count, "
            "with no photo or name."
        ),
        language.say(
            "<b>Your collection and settings</b>, and the day that you last used me: until you "
            "have been away for {time}. They hold no photo.",
            time=language.amount(idle_days, "duration-day"),
        ),
        language.say(
            "<b>Quiz scores</b>, by ID: for {time}. The chat's scoreboard shows your first name.",
            time=language.amount(score_days, "duration-day"),
        ),
        language.say("<b>Daily totals</b> of users, photos and answers, which name nobody."),
        language.say(
            "<b>Group settings</b>: until I leave the group, plus {time}.",
            time=language.amount(group_days, "duration-day"),
        ),
        language.say(
            "<b>Working data</b>: recent answers by file, with no name, for a day, "
            "and how many photos you sent, for an hour. My logs may hold chat IDs."
        ),
    ]
    if files_are_rewritten:
        files = language.say(
            "What /forget erases leaves my database's files within about a minute, and all else "
            "that I delete within an hour. Backups made by whoever runs me may keep it longer."
        )
    else:
        files = language.say(
            "What I erase may stay in my database's files and backups until whoever runs me "
            "clears them."
        )
    return paragraphs(
        language.say("🔒 <b>What I keep</b>"),
        lines(Markup("• {}").format(item) for item in kept),
        language.say(
            "A look-alike is all that I ever work out about a person. "
            "/forget erases your results, notes, corrections, collection, settings and scores, "
            "and any photo of yours that is still waiting."
        ),
        files,
    )


def confirm(language: Language) -> Markup:
    return language.say(
        "🧹 Erase your results, notes, corrections, collection, settings, scores and waiting "
        "photos, in every chat? This can't be undone."
    )


def confirm_in_writing(language: Language, username: str) -> Markup:
    request = language.say("To confirm, send <code>/forget@{bot} yes</code>", bot=username)
    return paragraphs(confirm(language), request)


def not_yours(language: Language) -> str:
    return language.label("This button is for the person who sent /forget.")


def kept(language: Language) -> Markup:
    return language.say("👍 I've erased nothing.")


def forgotten(language: Language) -> Markup:
    return language.say(
        "🧹 Done. I've erased your results, notes, corrections, collection, settings, scores and "
        "waiting photos, in every chat. Messages already sent stay in Telegram until someone "
        "deletes them."
    )
