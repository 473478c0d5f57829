"""The baseline: a bot as python-telegram-bot's tutorial would have it, with no queue.

`classic` answers with the classic pipeline. `fixed` downloads the photo and says one thing, and
`fixed-concurrent` does so for many updates at once.
"""

import sys
from collections.abc import Callable

from telegram import Update
from telegram.ext import Application, ContextTypes, MessageHandler, filters

from core.settings import Settings, load_settings
from core.verdict import Verdict
lazy from inference.loading import load_recognizer


def _classic(settings: Settings) -> Callable[[bytes], str]:
    recognizer = load_recognizer(settings.model_copy(update={"model": "classic"}))

    def describe(photo: bytes) -> str:
        [verdict] = recognizer.identify([photo])
        assert isinstance(verdict, Verdict)
        return verdict.breeds[0].name if verdict.breeds else "Neither a dog nor a person"

    return describe


def main(mode: str) -> None:
    settings = load_settings(None)
    assert settings.token
    describe = _classic(settings) if mode == "classic" else lambda photo: "A beagle"

    async def on_photo(update: Update, context: ContextTypes.DEFAULT_TYPE) -> None:
        assert update.message
        file = await update.message.photo[-1].get_file()
        photo = bytes(await file.download_as_bytearray())
        await update.message.reply_text(describe(photo), do_quote=True)

    application = (
        Application.builder()
        .token(settings.token.get_secret_value())
        .base_url(f"{settings.api_url}/bot")
        .base_file_url(f"{settings.api_url}/file/bot")
        .concurrent_updates(16 if mode == "fixed-concurrent" else False)
        .build()
    )
    application.add_handler(MessageHandler(filters.PHOTO, on_photo))
    print("The plain bot is ready", flush=True)
    application.run_polling()


if __name__ == "__main__":
    main(sys.argv[1])
