"""Choosing the next questions. Nothing here can break the promise: it decides the cost alone."""
