"""URLs without their secrets: the form in which we show them, and by which we know them."""

import hashlib
import re
from urllib.parse import unquote

_URL = re.compile(r"[a-z][a-z0-9+]+://[^\s\"<>]+", re.IGNORECASE)
# A password may hold a bare "@", so the host starts after the last one. It may hold "/", "?" or
# "#" too, which shows as a port that is no number. Azure's abfs://container@account and its like
# name a container there, and no user.
_USER = re.compile(
    r"^((?!abfs|wasb|oci:|az:|tar:|zip:|parquet:)[^/]+//)"
    r"(?:[^/?#]*@|[^/?#:\[]+:(?!\d*(?:[/?#]|$))[^@]*@)",
    re.IGNORECASE,
)
_SECRET = re.compile(
    r"""x-(amz|goog|oss|tos|obs)-(?!(image-)?process$).*  # "process" picks a crop or a size.
    | q-(sign|key|header|url)-.* | q-ak | key-pair-id | temp_url_sig | hdnt[sl] | __token__
    | .*(signature|token|secret|password|accessid|authorization)_* | sig | hmac | jwt
    | (.*[-_])?(api|access|auth|secret|app|client|subscription|private|rl|resource)[-_]?key
    | .*access[-_]?key[-_]?id | auth | tempauth | pass(wd)? | pwd | credentials?""",
    re.IGNORECASE | re.VERBOSE,
)
# These state a signature's terms, and change with it. Alone they may mean anything.
_TERMS = re.compile(
    r"expires?|expiry|exp|policy|keyname|hash-algorithm|response-.*|temp_url_.*", re.IGNORECASE
)
_AZURE_TERMS = re.compile(
    r"s[tepvris]|spr|srt|sip|ses|sdd|sk(oid|tid|dutid|[tesv])|s(a|u|du)oid|scid|rsc[cdelt]"
)
# A bare "key" or "sign" may name the object, so only values of a secret's shape count.
_SHAPED = re.compile(r"key=AIza[\w-]{35}|sign=[\w%+/=.-]{24,}")
_RENDERING = re.compile(r"size|w|h|width|height|q|quality|format|fm|dl|download|alt|inline|raw")
_ENDPOINT = re.compile(
    r"[^/]+//[^/]+(/\D*)?/(|download|dl|get|fetch|file|image|img|photo|media|view|\w+\.(php|as[hp]x|jsp|cgi))/?",
    re.IGNORECASE,
)


def public(url: str) -> str:
    """Returns `url` without its user, password, tokens and signature. The rest stays as typed.

    Two signings of one object give the same result. Where a token is all that names the object,
    as in `/download?token=...`, a fragment with its hash keeps different objects apart.
    """
    base, mark, rest = _USER.sub(r"\1", url).partition("?")
    query, hash_mark, fragment = rest.partition("#")
    fields = [(unquote(field.partition("=")[0]), field) for field in query.split("&") if mark]
    secrets = {
        name: field for name, field in fields if _SECRET.fullmatch(name) or _SHAPED.fullmatch(field)
    }
    if not secrets:
        return base + mark + rest
    kept = [
        (name, field)
        for name, field in fields
        if name not in secrets
        and not _TERMS.fullmatch(name)
        and not ("sig" in secrets and _AZURE_TERMS.fullmatch(name))
    ]
    query = "?" * bool(kept) + "&".join(field for _, field in kept)
    tokens = "&".join(field for name, field in secrets.items() if name.lower().endswith("token"))
    if tokens and _ENDPOINT.fullmatch(base) and all(_RENDERING.fullmatch(n) for n, _ in kept):
        return f"{base}{query}#{hashlib.sha256(tokens.encode(errors='replace')).hexdigest()[:16]}"
    return base + query + hash_mark + fragment


def redacted(message: str) -> str:
    """Returns `message` with every URL in it made public."""
    # In `tar://member::https://host`, the second URL starts within the first.
    pieces = re.split(r"(::)(?=[a-z][a-z0-9+]+://)", message, flags=re.IGNORECASE)
    return "".join(_URL.sub(lambda url: public(url[0]), piece) for piece in pieces)
