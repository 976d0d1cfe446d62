"""Checks the desk's health, and sends alarms to Discord and Telegram."""
