"""What the other packages share: settings, breeds, verdicts, image decoding and the queue."""
