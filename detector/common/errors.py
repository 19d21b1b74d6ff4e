"""Errors that a user can act on. Every interface shows their message and no traceback."""

from detector.common.urls import redacted


class TextualityError(Exception):
    """The message names the cause and, where there is one, the next step."""

    def __str__(self) -> str:
        return redacted(super().__str__())


class ImageError(TextualityError):
    """The bytes are not an image that can be decoded whole."""


class TooLargeError(ImageError):
    """The input is past a documented limit."""


class NotFoundError(TextualityError):
    """The index holds no such image or source."""


class NotReadyError(TextualityError):
    """The index needs a step first, which the message names."""


def missing_extra(purpose: str, extra: str) -> TextualityError:
    """pip adds an extra to the copy that is installed, wherever that came from."""
    command = f"pip install 'textuality[{extra}]'"
    return TextualityError(f"{purpose} needs the {extra} extra: run `{command}`.")


def cause(error: BaseException) -> str:
    """One line that names what went wrong, and that any database can store."""
    words = (isinstance(error, OSError) and error.strerror) or str(error) or type(error).__name__
    if isinstance(error, FileNotFoundError):
        words = "no such file"
    return "".join(c if c.isprintable() else "?" for c in " ".join(redacted(words).split()))[:500]


def printable(text: str) -> str:
    """A file's name must not move the cursor or start a new row."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )
