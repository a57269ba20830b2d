"""The engines that share links among traffic."""
