"""Calls a program on proxies, and records it."""
