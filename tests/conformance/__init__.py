"""Checks this library on PyTorch's own OpInfo database."""
