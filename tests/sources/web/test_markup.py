import pytest

from bedside.sources.web.services import PageText


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('Unknown author<span style="display: none;">Unknown author</span>', "Unknown author"),
        ("<div style='color:red;DISPLAY:none'><div>label<br></div>QS:P170</div>Ada <b>Love</b>lace", "Ada Lovelace"),
        ("<span hidden><i>Ada</span>Ada", "Ada"),
        ('<img style="display:none"><style>.fn{color:red}</style>Ada', "Ada"),
        ("<ul><li>Photo: Ada</li><li>Crop: Grace<br/>Hopper</li></ul>", "Photo: Ada Crop: Grace Hopper"),
        ("Smith &amp; Sons&nbsp;&lt;info&gt; AT&T", "Smith & Sons <info> AT&T"),
    ],
)
def test_an_author_reads_as_on_the_page(markup, text):
    assert PageText(markup).text == text
