"""The pieces that algorithms are made of."""
