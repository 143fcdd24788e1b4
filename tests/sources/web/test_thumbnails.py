import pytest

from bedside.sources.web.services import thumbnail_of

COMMONS = "https://images.test/wikipedia/commons"


@pytest.mark.parametrize(
    ("path", "width", "thumbnail"),
    [
        ("0/0f/A.b.JPG", 1281, "thumb/0/0f/A.b.JPG/1280px-A.b.JPG"),
        ("0/0f/A.png", 1280, "thumb/0/0f/A.png/960px-A.png"),
        ("0/0f/A.tif", 600, "thumb/0/0f/A.tif/lossy-page1-500px-A.tif.jpg"),
        ("0/0f/A.jpg", 250, None),
        ("0/0f/A.svg", 600, None),
        ("thumb/0/0f/A.jpg/1280px-A.jpg", 4000, None),
    ],
)
def test_the_widest_standard_thumbnail_below_the_original(path, width, thumbnail):
    assert thumbnail_of(f"{COMMONS}/{path}", width) == (thumbnail and f"{COMMONS}/{thumbnail}")
