import pytest

from bedside.access.consent.declarations import list_entries
from bedside.media.tree import Tree
from bedside.readers.settings import Source
from support.sources import pictures, write


def found(folder, table, rows, files):
    """The file that each person's rows were given."""
    text = "path,subject,label\n" + "".join(f"{row},pain\n" for row in rows)
    tree = Tree(write(folder, pictures(*files) | {table: text}))
    return {one.file: one.subject for one in list_entries(tree, Source()) if not one.reason and tree.size(one.file)}


@pytest.mark.parametrize(
    ("table", "rows", "files"),
    [
        ("P01/labels.csv", ["001.jpg,P01", "002.jpg,P01"], ["P02/001.jpg", "P01/002.jpg"]),
        ("Ann/labels.csv", ["001.jpg,P01"], ["Bo/001.jpg"]),
        ("Ann/labels.csv", ["001,P01"], ["001.jpg", "Ann/002.jpg"]),
        ("Ann/labels.csv", ["img/001.jpg,P01"], ["Bo/img/001.jpg", "Ann/img/002.jpg"]),
        ("labels.csv", ["001.jpg,P01"], ["P02/001.jpg"]),
        ("labels.csv", ["001.jpg,P01"], ["P02 Bo/pain/001.jpg"]),
        ("labels.csv", ["001.jpg,7"], ["8/001.jpg", "7/002.jpg"]),
        ("labels.csv", ["001.jpg,P01", "002.jpg,P01"], ["Bo/001.jpg", "Ann/002.jpg"]),
        ("labels.csv", ["001.jpg,P01"], ["Bo/001.jpg", "002.jpg"]),
        ("labels.csv", ["001.jpg,P01"], ["calm/001.jpg", "calm/003.jpg", "pain/002.jpg"]),
        ("labels.csv", ["Ann/001.jpg,P01"], ["001.jpg", "Ann/002.jpg"]),
        ("labels.csv", ["D:\\ward\\P01\\001.jpg,P01"], ["001.jpg"]),
    ],
)
def test_a_missing_photo_is_not_replaced_by_its_namesake(tmp_path, table, rows, files):
    assert files[0] not in found(tmp_path, table, rows, files)


@pytest.mark.parametrize(
    ("table", "rows", "files"),
    [
        ("labels.csv", ["1.jpg,P01", "2.jpg,P02"], ["P01/1.jpg", "P02/2.jpg"]),
        ("labels.csv", ["1.jpg,P01", "2.jpg,P02"], ["pain/1.jpg", "pain/2.jpg", "calm/3.jpg"]),
        ("labels.csv", ["1.jpg,P01", "2.jpg,P02"], ["monday/1.jpg", "tuesday/2.jpg"]),
        ("labels.csv", ["1,P01", "2,P02"], ["ward 3/1.jpg", "ward 3/2.png", "ward 3/3.jpg"]),
        ("labels.csv", ["P01_a.jpg,P01", "P02_a.jpg,P02"], ["x/P01_a.jpg", "y/P02_a.jpg", "y/P03_a.jpg"]),
        ("labels.csv", ["D:\\old\\p01\\1.JPG,P01", "/mnt/old/P02/1.jpg,P02"], ["P01/1.jpg", "P02/1.jpg"]),
        ("lists/labels.csv", ["img/1.jpg,P01", "2.jpg,P02"], ["img/1.jpg", "img/2.jpg"]),
        ("site/labels.csv", ["1.JPG,P01", "D:\\site\\2.jpg,P02"], ["site/1.jpg", "site/2.jpg", "other/1.jpg"]),
    ],
)
def test_a_loosely_written_path_is_found_where_it_can_only_be_that_persons(tmp_path, table, rows, files):
    assert found(tmp_path, table, rows, files) == {files[0]: "P01", files[1]: "P02"}
