"""The parts of `dogbot identify`: finding the files, and each way to show their answers."""
