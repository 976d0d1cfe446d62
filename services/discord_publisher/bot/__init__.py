"""The Discord bot. It and discord.py are imported only when a token is set."""
