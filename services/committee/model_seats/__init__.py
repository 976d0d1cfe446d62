"""Seats filled by language models: their prompts, their calls and the checks on replies."""
