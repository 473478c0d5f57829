"""What stores updates, hands them to their handlers, and replays those that were cut short."""
