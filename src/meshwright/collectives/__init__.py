"""Collective algorithms as schedules of transfers."""
