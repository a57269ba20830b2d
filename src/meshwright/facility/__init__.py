"""The building around a fabric: racks, cables, power and cost."""
