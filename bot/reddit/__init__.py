"""Reddit as a `bot.forum.Forum`, over asyncpraw."""
