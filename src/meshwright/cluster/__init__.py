"""The cluster document, and its assembly into a fabric."""
