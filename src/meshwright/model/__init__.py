"""Architectures as lists of layers and operations."""
