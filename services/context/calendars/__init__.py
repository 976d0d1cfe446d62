"""Parse the trader's calendar files and list their catalysts. No I/O."""
