"""The Python API: DataFrames in and out, over the same workbench as the command line and the app."""
