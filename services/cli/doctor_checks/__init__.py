"""What `doctor` looks at. A check posts nothing, and quotes no secret."""
