"""Searching layouts."""
