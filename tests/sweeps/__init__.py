"""Checks this library's ops against eager PyTorch, on the inputs that their OpInfos generate."""
