"""Errors that a user can act on. Every interface shows their message and no traceback."""


class TextualityError(Exception):
    """The message names the cause and, where there is one, the next step."""


class ImageError(TextualityError):
    """The bytes are not an image that can be decoded whole."""


class TooLargeError(ImageError):
    """The input is past a documented limit."""
