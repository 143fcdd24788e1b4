import random

import pytest
from ruamel.yaml import YAML, CommentedMap

from bedside.pipeline.params_file import append_entry, set_key, yaml_text

SECTIONS = ("sources", "datasets", "experiments")
BODIES = (
    " {}",
    " {}  # none",
    "\n  a:",
    "\n  a: {x: 1}",
    "\n  a: {x: [1]}  # beside",
    "\n  # above\n  a:\n    x: 1",
    "\n  a:\n    x: [1]",
    "\n  a:\n    x:\n      - 1  # beside",
    "\n  a:\n    x:\n      y: 1\n    # z: 2",
)


@pytest.mark.parametrize("seed", range(60))
def test_an_entry_joins_its_section_and_every_heading_keeps_its_comment(seed):
    choose = random.Random(seed).choice
    gap = choose(["", "\n"])
    text = "".join(f"{gap}# About {name}\n{name}:{choose(BODIES)}\n" for name in SECTIONS) + choose(["", "# End\n"])
    document, expected = YAML().load(text), YAML(typ="safe").load(text)
    for name in SECTIONS:
        append_entry(document, name, "new", CommentedMap(k=[1, "a, b"]))
        expected[name]["new"] = {"k": [1, "a, b"]}
    if "a" in expected["sources"]:
        set_key(document["sources"], "a", "people", "2024")
        expected["sources"]["a"] = (expected["sources"]["a"] or {}) | {"people": "2024"}
    written = yaml_text(document)
    assert YAML(typ="safe").load(written) == expected
    assert all(f"# About {name}\n{name}:" in written for name in SECTIONS)
    assert written.count("#") == text.count("#")
    assert written.endswith("# End\n") == text.endswith("# End\n")
