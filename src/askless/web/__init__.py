"""The page on which an expert answers, and the server behind it."""

from askless.web.server import serve

__all__ = ["serve"]
