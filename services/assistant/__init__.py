"""The interface for a desktop assistant: it sends intents and gets short answers.

`intake` stores an intent, and `decide` checks it against `allowed_requests`. `dispatch` answers it
or delegates it to another worker, and `follow_up` answers when that work ends. Every answer is an
event, which `mcp` delivers to its conversation and `response_files` writes to a file.
"""
