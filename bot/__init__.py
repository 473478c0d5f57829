"""The Telegram side. Never imports torch."""
