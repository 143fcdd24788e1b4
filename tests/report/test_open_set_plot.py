import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from bedside.evaluation import open_set_plots
from report.made_up import Study, first_takes, ward

# Where the black line of the upper plot lies, at the middle of its width: 0 is the top edge and 1 the bottom.
HEIGHT_OF_THE_THICK_LINE = """image => {
    const [width, height] = [image.naturalWidth, Math.round(0.4 * image.naturalHeight)];
    const canvas = new OffscreenCanvas(width, height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const pixels = canvas.getImageData(Math.round(0.6 * width), 0, 1, height).data;
    const isBlack = y => Math.max(...pixels.slice(4 * y, 4 * y + 3)) < 40;
    return [...Array(height - 4).keys()].findLast(y => [0, 1, 2, 3].every(down => isBlack(y + down))) / height;
}"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_roc_plot_marks_the_scorer_in_use_even_where_another_is_better(workspace):
    study = Study(workspace, "frames")
    study.dataset("ward", ward(["left", "right", "sitting"]))
    study.train("mat", first_takes(4), model="posture-cnn", open_set={"unknown": ["sitting"]})
    (folder := workspace.plots("mat")).mkdir(parents=True)
    is_unknown = np.arange(20) % 2 == 1
    # The first catches every unknown sample. The second is at chance, so its curve is the diagonal.
    novelty = {"max-softmax": is_unknown * 1.0, "mahalanobis": np.arange(20.0) // 2}
    open_set_plots.draw(folder, novelty, is_unknown, "mahalanobis")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.goto(study.report().as_uri())
        plot = page.locator("figure", has_text="The thick line is the scorer in use").locator("img")
        assert 0.35 < plot.evaluate(HEIGHT_OF_THE_THICK_LINE) < 0.65
