"""Reading and writing the files that users type and keep."""
