"""Launch files for other trainers, and for Slurm."""
