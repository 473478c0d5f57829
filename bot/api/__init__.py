"""What talks to Telegram: HTTP, polling, the webhook and downloads."""
