"""Who may ask, and from where."""

import httpx
import pytest

from detector.common.errors import TextualityError
from service.guard import is_loopback, origin_of

VIEWER = {"Origin": "https://viewer.example"}


@pytest.fixture
def stranger(private):
    with httpx.Client(base_url=private.base_url, trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
@pytest.mark.parametrize("path", ["/images/1/file", "/annotations"])
def test_other_sites_are_refused(service, header, path):
    assert service.get(path, headers=header).status_code == 403
    assert service.get(path).headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_only_loopback_goes_without_a_token():
    hosts = "localhost", "::1", "127.0.0.2", "0.0.0.0", "::", "", "example.org"
    assert [is_loopback(host) for host in hosts] == [True] * 3 + [False] * 4


def test_a_named_origin_gets_annotations_and_their_images_alone(service):
    answer = service.get("/annotations", headers=VIEWER)
    assert answer.is_success
    assert answer.headers["Access-Control-Allow-Origin"] == VIEWER["Origin"]
    for path in ("/search", "/status", "/images/1", "/images/1/lines"):
        assert service.get(path, headers=VIEWER).status_code == 403
    for site, policy in (("viewer.example", "cross-origin"), ("viewer.example.org", "same-origin")):
        painted = service.get("/images/1/file", headers={"Referer": f"https://{site}/"})
        assert painted.headers["Cross-Origin-Resource-Policy"] == policy


def test_a_named_origin_still_needs_the_token(private, stranger):
    asking = {"Access-Control-Request-Method": "GET"}
    asking["Access-Control-Request-Headers"] = "authorization"
    assert stranger.options("/annotations", headers=VIEWER | asking).is_success
    assert stranger.get("/annotations", headers=VIEWER).status_code == 401
    assert "Access-Control-Allow-Origin" in private.get("/annotations", headers=VIEWER).headers
    assert "Access-Control-Allow-Origin" not in private.get("/search", headers=VIEWER).headers


@pytest.mark.parametrize("text", ["*", "viewer.example", "https://*.example", "http://a:b", ""])
def test_what_is_no_origin_is_refused(text):
    with pytest.raises(TextualityError, match="one site"):
        origin_of(text)


def test_a_token_is_needed_and_never_logged(private, stranger):
    for path in (
        "/",
        "/search",
        "/images/1/file",
        "/metrics",
        "/docs",
        "/web/main.js",
        "/?token=x",
    ):
        assert stranger.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert "not the token" in stranger.post("/", data={"token": "wrong"}).text
    assert stranger.get("/healthz").is_success
    assert "HttpOnly" in stranger.post("/", data={"token": private.token}).headers["Set-Cookie"]
    assert stranger.get("/search").is_success
    assert stranger.post("/uploads", headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
    assert "sesame" not in private.log.read_text()


@pytest.mark.parametrize("token", ["open+sesame/=", "open%2Bsesame%2F%3D"])
def test_a_link_with_the_token_keeps_its_view(stranger, token):
    answer = stranger.get(f"/?q=a+b%26c&token={token}&image=2")
    assert (answer.status_code, answer.headers["Location"]) == (303, "./?q=a+b%26c&image=2")
    assert stranger.get("/").is_success


def test_links_in_answers_follow_a_proxy(private):
    proxy = {"Host": "example.org", "X-Forwarded-Proto": "https", "X-Forwarded-Prefix": "/photos"}
    page = private.get("/annotations", headers=proxy).json()
    assert page["id"] == "https://example.org/photos/annotations"
    assert "/photos/openapi.json" in private.get("/docs", headers=proxy).text
