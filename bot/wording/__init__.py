"""Everything that the bot says, as pure functions of a language and what is to be said."""
