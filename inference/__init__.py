"""From an image to a verdict. Knows nothing of Telegram."""
