"""The time of a compute operation on one accelerator."""
