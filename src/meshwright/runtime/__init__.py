"""Running a plan on PyTorch.

`spec`, `support`, `corpus`, `saved_runs`, `hub`, `launch` and `emulation` do not import torch,
so that bad input is refused at once, and the command's own process stays small.
"""
