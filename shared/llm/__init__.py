"""Model calls within a budget, and the citations in their replies."""
