"""Commands and queries, written once for the CLI, the desk, Discord and MCP.

A command is a function `name(bus, caller, ...)` in the module of its subject. It validates its
input, builds the event, submits it and waits for the answer: `decisions.decide` is the model.
Bad input raises UserError, and an answer that does not come in time is None. A surface only
parses its input, calls the function and lays out the result.
"""
