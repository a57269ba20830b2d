"""Topologies and routes, as arrays of links."""
