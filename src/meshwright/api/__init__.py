"""The public functions, one for each command. Their keywords mirror the flags."""
