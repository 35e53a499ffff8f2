"""An open project: its splits, its evidence, and the work that needs no loop."""
