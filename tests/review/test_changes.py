from concurrent.futures import ThreadPoolExecutor

from bedside.core.files import read_json, write_json
from bedside.dataset.prompted import prompted_test_changes
from bedside.faces.scene import AMBIGUOUS
from bedside.pipeline.stamps import all_stamps
from bedside.readers.vocabulary import EXCLUDED
from bedside.report.datasets import DatasetFacts
from bedside.sources.labels.round_trip import import_labels
from bedside.sources.labels.store import labels_file


def import_one(ward, file, label, by_model=False):
    (table := ward.workspace.private / "given.csv").write_text(f"path,label\n{file},{label}\n")
    import_labels(ward.workspace, "ward", ward.params.sources["ward"], table, by_model)


def prompted(ward):
    return prompted_test_changes(ward.params.dataset(ward.workspace, "ward"))


def test_the_next_run_picks_changes_up_and_moves_nobody(ward, review):
    before = ward.split()
    trained = [file for file, row in before.items() if row["split"] == "train" and row["label"] == "neutral"]
    for file in trained:
        review.change(ward.sample(file), "label", label="Pain")
    review.change(ward.sample("positive/P0_0.jpg"), "exclude")
    review.change(ward.sample(ward.UNLABELLED), "label", label="positive")
    review.change(ward.sample(ward.CROWDED), "face", face=1)
    after = ward.rows()
    assert {after[file]["label"] for file in trained} == {"pain"}
    assert {file: row["reason"] for file, row in after.items() if row["reason"]} == {"positive/P0_0.jpg": EXCLUDED}
    assert after[ward.CROWDED]["box"][0] > 240 > after[ward.CROWDED]["other_boxes"][2]
    sides = [{(row["subject"], row["split"]) for row in rows.values() if row["split"]} for rows in (before, after)]
    assert sides[0] == sides[1] and len(dict(sides[1])) == len(sides[1])

    while review.done:
        review.undo().raise_for_status()
    assert review.cards()[trained[0]]["label"] == "neutral"
    assert review.cards()["positive/P0_0.jpg"]["reason"] is None
    assert ward.rows() == before


def test_a_chosen_face_that_is_no_longer_found_is_not_replaced_by_another(ward, review):
    review.change(ward.sample(ward.CROWDED), "face", face=0)
    stored = read_json(path := labels_file(ward.workspace, "ward"))
    next(iter(stored["labels"].values()))["face_xyxy"] = [200, 0, 280, 60]
    write_json(path, stored)
    assert ward.rows()[ward.CROWDED]["reason"] == AMBIGUOUS


def test_a_change_makes_only_the_stage_that_reads_it_stale(ward, review):
    before, sample = all_stamps(ward.workspace, ward.params), ward.sample(ward.MISLABELLED)

    def stale_after(*change, **fields):
        review.change(*change, **fields)
        stale = {name for name, stamp in all_stamps(ward.workspace, ward.params).items() if stamp != before[name]}
        review.undo().raise_for_status()
        return stale

    assert stale_after(sample, "label", label="positive") == stale_after(sample, "exclude") == {"collect/ward"}
    assert stale_after(sample, "exclude", "suspects") == {"collect/ward", "report"}
    assert stale_after(ward.sample(ward.CROWDED), "face", face=0) == {"locate/ward"}
    assert stale_after(sample, "label", "suspects", label="neutral") == set()


def test_changes_to_test_samples_that_a_model_prompted_are_counted(ward, review):
    rows = ward.split()
    tested, trained = ([file for file in rows if rows[file]["split"] == side] for side in ("test", "train"))
    review.change(ward.sample(tested[0]), "label", "suspects", label="pain")
    review.change(ward.sample(tested[1]), "exclude", "mistakes")
    review.change(ward.sample(tested[2]), "label", "browse", label="pain")
    review.change(ward.sample(tested[3]), "label", "suspects", label="pain")
    review.change(ward.sample(tested[3]), "label", "suspects", label=rows[tested[3]]["label"])
    review.change(ward.sample(trained[0]), "label", "suspects", label="pain")
    review.change(ward.sample(trained[1]), "label", "suspects", label=rows[trained[1]]["label"])
    assert prompted(ward) == 0, "no run has used them yet"
    ward.rows()
    assert prompted(ward) == 2
    (caveat,) = DatasetFacts.read(ward.params.dataset(ward.workspace, "ward"), {"split@ward"}).caveats
    assert "relabel or exclude 2 test samples, which flatters" in caveat
    params = read_json(ward.workspace.params_file)
    params["datasets"]["ward"]["split"] = {"folds": 3}
    write_json(ward.workspace.params_file, params)
    assert prompted(ward) == 3


def test_confirming_a_models_label_counts_as_prompted(ward, review):
    import_one(ward, ward.UNLABELLED, "positive", by_model=True)
    assert not review.cards()[ward.UNLABELLED]["is_confirmed"]
    review.change(ward.sample(ward.UNLABELLED), "label", label="positive")
    (stored,) = read_json(labels_file(ward.workspace, "ward"))["labels"].values()
    assert (stored["origin"], stored["label_prompted"]) == ("human-labelled", True)


def test_two_reviews_and_an_import_lose_nothing(ward, serve):
    reviews, files = [serve(), serve()], [f"positive/P{person}_0.jpg" for person in (0, 1, 2, 5, 6, 7)]
    with ThreadPoolExecutor(3) as pool:
        work = [pool.submit(import_one, ward, ward.MISLABELLED, "positive")]
        work += [pool.submit(reviews[at % 2].change, ward.sample(file), "exclude") for at, file in enumerate(files)]
    assert [task.exception() for task in work] == [None] * 7
    for review in reviews:
        assert set(review.cards(reason=EXCLUDED)) == set(files)
        assert review.cards(state="to review")[ward.MISLABELLED]["label"] == "positive"

    reviews[0].change(ward.sample(ward.UNLABELLED), "label", label="neutral")
    import_one(ward, ward.UNLABELLED, "positive")
    assert "changed that picture since" in reviews[0].undo().json()["error"]
    assert reviews[0].cards()[ward.UNLABELLED]["label"] == "positive"


def test_labels_of_format_1_are_read_and_kept(ward, review):
    given = {ward.split()[ward.MISLABELLED]["content_hash"]: {"label": "positive", "origin": "human-labelled"}}
    write_json(path := labels_file(ward.workspace, "ward"), {"version": 1, "labels": given})
    assert review.cards()[ward.MISLABELLED]["label"] == "positive"
    review.change(ward.sample(ward.HOSTILE), "exclude")
    assert read_json(path)["version"] == 3 and read_json(path)["labels"].items() > given.items()


def test_a_mistyped_label_is_refused(ward, review):
    reply = review.attempt(ward.sample(ward.MISLABELLED), "label", label="postive")
    assert "mistyped 'positive'" in reply.json()["error"]


def test_a_dataset_shows_its_classes_and_corrections_keep_the_sources_words(ward, review):
    params = read_json(ward.workspace.params_file)
    params["datasets"]["ward"]["labels"] = {"map": {"positive": "calm", "neutral": None, "pain": "distress"}}
    write_json(ward.workspace.params_file, params)
    assert review.get("listing").json()["labels"] == [["neutral", None], ["positive", "calm"]]
    assert {card["label"] for card in review.cards(label="calm").values()} == {"positive"}


def test_reverting_a_label_keeps_imported_attributes(ward, review):
    (table := ward.workspace.private / "given.csv").write_text(f"path,label,sex\n{ward.MISLABELLED},positive,f\n")
    import_labels(ward.workspace, "ward", ward.params.sources["ward"], table, False)
    review.change(ward.sample(ward.MISLABELLED), "revert")
    assert [*read_json(labels_file(ward.workspace, "ward"))["labels"].values()] == [{"attributes": {"sex": "f"}}]
