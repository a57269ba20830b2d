"""Comparing clusters, and searching over them."""
