"""The facts that model seats may cite: an id and one sentence by code for each."""
