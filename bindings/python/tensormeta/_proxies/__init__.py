"""Proxies and symbolic numbers as Python sees them, and the ops that take them."""
