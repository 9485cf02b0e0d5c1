"""Reddit as a `bot.forums.base.Forum`, over asyncpraw."""
