"""The pictures that the bot sends: pure functions from photos and worded labels to a JPEG."""
