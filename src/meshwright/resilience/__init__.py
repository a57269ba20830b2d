"""Failures, stragglers, checkpoints and storage: from one step to the whole run."""
