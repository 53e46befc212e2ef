"""`yahoo:SYMBOL` and `csindex:CODE`."""

from .download import download, is_download

__all__ = ["download", "is_download"]
