"""The classic pipeline and the classic recipes' networks, kept for study and comparison."""
