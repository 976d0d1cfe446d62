"""The archive's files, and how they are read. `shared.bus.archiver` writes them."""
