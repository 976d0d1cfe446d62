"""The checks that `doctor` runs. No check posts anything or prints a secret."""
