"""Option contracts, their prices, and the structures made of them. No I/O and no clock."""
