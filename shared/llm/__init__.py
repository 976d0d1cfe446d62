"""Model calls within a budget, and the fact check on their replies."""
