"""Timing a program on a cluster."""
