from bot.actions.public.reply import Reply as Reply
