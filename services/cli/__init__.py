"""The `committee` command. It is the only place that wires services together."""
