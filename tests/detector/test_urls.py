import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.common.urls import public, redacted


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("https://me:p@ss@host/a.jpg", "https://host/a.jpg"),
        ("https://me:p/s#s@host/a.jpg", "https://host/a.jpg"),
        ("https://host:8080/me@2x.jpg", "https://host:8080/me@2x.jpg"),
        (
            "https://host/a.jpg?X-Amz-Date=1&X-Amz-Signature=s&versionId=2",
            "https://host/a.jpg?versionId=2",
        ),
        ("https://host/a.jpg?Expires=1&Signature=s&Key-Pair-Id=k", "https://host/a.jpg"),
        ("https://host/a.jpg?sv=1&se=2&sp=r&sig=s", "https://host/a.jpg"),
        ("https://host/a.jpg?alt=media&token=s", "https://host/a.jpg?alt=media"),
        ("https://host/get?id=5&api_key=s", "https://host/get?id=5"),
        (
            "https://host/get?key=a.jpg&sign=stop&exp=2",
            "https://host/get?key=a.jpg&sign=stop&exp=2",
        ),
    ],
)
def test_public(typed, shown):
    assert public(typed) == shown
    assert redacted(f"no tar://a::{typed} here") == f"no tar://a::{shown} here"


def test_a_token_that_is_all_the_name_keeps_images_apart():
    first, second = (public(f"https://host/download?size=2&token={t}") for t in ("one!", "two!"))
    assert first != second
    assert "one!" not in first


@given(st.text("ab/:@?#&=%", max_size=20), st.sampled_from(["", "&token=1", "?sig=1"]))
def test_a_location_is_its_own_location(rest, secret):
    location = public(f"https://host/{rest}{secret}")
    assert public(location) == location
