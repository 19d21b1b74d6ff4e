"""URLs without their secrets: the form in which we show them, and by which we know them."""

import re
from urllib.parse import unquote

_URL = re.compile(r"[a-z][a-z0-9+]+://[^\s\"'<>]+", re.IGNORECASE)
# A password may hold a bare "@", so the host starts after the last one.
_USER = re.compile(r"^([^/]+//)[^/?#]*@")
_SECRET = re.compile(
    r"x-(amz|goog|oss|tos|obs)-.*|q-(sign|key|header|url)-.*|q-ak|.*(signature|token|secret|password)"
    r"|(.*[-_]|api|access|auth)key(-?id)?|.*access(key)?id|key-pair-id|sig|hmac|jwt|auth(orization)?"
    r"|pass(wd)?|pwd|credentials?|hdnts|__token__|__cld_token__|temp_url_(sig|expires)",
    re.IGNORECASE,
)
# These state a signature's terms, and change with it. Alone they may mean anything.
_TERMS = re.compile(
    r"expires?|expiry|exp|policy|keyname|s[tepvris]|spr|srt|sip|ses|sdd|sk(oid|tid|[tesv])|s[ac]oid|suoid|scid",
    re.IGNORECASE,
)


def public(url: str) -> str:
    """Returns `url` without its user, password, tokens and signature. The rest stays as typed.

    Two signings of one object give the same result.
    """
    address, mark, query = _USER.sub(r"\1", url).partition("?")
    if not mark:
        return address
    fields = [(unquote(field.partition("=")[0]), field) for field in query.split("&")]
    if not any(_SECRET.fullmatch(name) for name, _ in fields):
        return f"{address}?{query}"
    kept = [
        field for name, field in fields if not (_SECRET.fullmatch(name) or _TERMS.fullmatch(name))
    ]
    return f"{address}?{'&'.join(kept)}" if kept else address


def redacted(message: str) -> str:
    """Returns `message` with every URL in it made public."""
    # In `tar://member::https://host`, the second URL starts within the first.
    return "::".join(_URL.sub(lambda url: public(url[0]), part) for part in message.split("::"))
