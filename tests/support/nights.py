"""Nights on a mat, held in memory, and what can go wrong with a mat."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bedside.export.bundle import NETWORK_FILE, Bundle, write_bundle
from bedside.faces.picture import Picture
from bedside.media.mats.standard import levelled
from bedside.media.streams import Frame
from bedside.media.times import Moment
from bedside.models.runtime import INPUT, network_input
from bedside.sources.phantoms import mats
from bedside.timelines.night import Review
from bedside.timelines.segments import Segmenter
from bedside.timelines.settings import TimelineOptions
from bedside.timelines.states import States
from bedside.timelines.track import Track

STATES = States(["supine", "left", "right", "prone"], "frames", merge=True)


def night_of(frames, say, step=60, **options):
    """`say` stands for the model. It is given a frame's number and its readings."""
    track = Track("night.csv", 5)
    segmenter = Segmenter(lambda frame: frame, lambda pixels: say(len(track.seen), pixels))
    for number, pixels in enumerate(np.asarray(frames, np.float32)):
        seconds = number * step
        track.add(Moment(seconds, "elapsed"), lambda: segmenter.see(number, seconds, Frame(pixels.copy)))  # noqa: B023
    segmenter.finish()
    return Review.of([track], STATES, TimelineOptions(**options)).night()


def lying(state, frames, seed=0):
    """One phantom, or their empty bed. Another seed gives other noise."""
    still = np.zeros(mats.GRID) if state == "empty" else mats.record(0, state, frames=1, spread=0.3)[0]
    return (still + np.random.default_rng(seed).normal(0, 2, (frames, *mats.GRID))).round().clip(0)


def template_export(folder):
    """A real export whose network matches a frame against that phantom's three positions. It needs no training."""
    classes, mat = (
        ["supine", "left", "right"],
        {"grid": mats.GRID, "head": None, "mirrored": None, "load": 1e5, "headward": 0},
    )
    blank = dict.fromkeys(["basis_md5", "open_set"]) | {"locate": {}, "anonymize": {}}
    experiment = {"dataset": "mats", "model": "posture-cnn"}
    bundle = Bundle(
        name="sides", experiment=experiment, classes=classes, kind="frames", grid=mats.GRID, mat=mat, **blank
    )
    shown = [network_input(Picture(levelled(lying(name, 1)[0])), bundle.experiment) for name in classes]
    weights = numpy_helper.from_array(20 * np.linalg.pinv(np.reshape(shown, (3, -1))).astype(np.float32), "weights")
    nodes = [
        helper.make_node("Flatten", [INPUT], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["logits"]),
    ]
    ends = ([helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)] for name in (INPUT, "logits"))
    graph = helper.make_graph(nodes, "templates", *ends, [weights])
    folder.mkdir()
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), folder / NETWORK_FILE
    )
    write_bundle(folder, bundle)
    return folder


def write_night(path, start, stretches, step_minutes=5):
    """From (state, minutes), as CSV."""
    seed = [int(np.datetime64(start, "m").astype(int))]
    parts = [lying(state, minutes // step_minutes, [*seed, at]) for at, (state, minutes) in enumerate(stretches)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for number, frame in enumerate(np.concatenate(parts).astype(int)):
            readings = ",".join(map(str, frame.ravel().tolist()))
            file.write(f"{np.datetime64(start, 's') + 60 * step_minutes * number},{readings}\n")


def _part(frames, rng):
    """A band of rows or of columns, or a corner, that covers a fifth to nine tenths of each side."""
    bands = []
    for side in frames.shape[1:]:
        width = round(side * rng.uniform(0.2, 0.9))
        first = rng.choice([0, side - width, rng.integers(side - width + 1)])
        bands.append((first <= np.arange(side)) & (np.arange(side) < first + width))
    rows, columns = bands[0][:, None], bands[1][None, :]
    return [rows, columns, rows & columns][rng.integers(3)]


def _gain(rng):
    return rng.choice([0.003, 0.02, 0.15, 0.3, 0.5, 2, 5, 20])


def _fade(frames, rng):
    return np.geomspace(1, _gain(rng), len(frames))[:, None, None]


def _weight(frames, rng):
    y, x = np.indices(frames.shape[1:]) / np.reshape(frames.shape[1:], (2, 1, 1))
    heap = np.clip(1.3 - ((y - rng.uniform(0.1, 0.9)) / 0.13) ** 2 - ((x - rng.uniform(0.1, 0.9)) / 0.22) ** 2, 0, 1)
    return heap / heap.sum() * (frames[0] - np.percentile(frames[0], 20)).sum() * rng.uniform(0.1, 1.2)


def _noise(frames, rng):
    return rng.random(frames.shape) * frames.mean() * rng.choice([1, 5, 100])


FAULTS = {
    "unplugged": lambda frames, rng: 0 * frames + rng.choice([0, 44, 4095]),
    "stuck high, with noise": lambda frames, rng: 4095 - rng.integers(0, 4, frames.shape),
    "noise alone": _noise,
    "more noise": lambda frames, rng: frames + _noise(frames, rng),
    "frozen": lambda frames, rng: frames[np.zeros(len(frames), int)],
    "loop": lambda frames, rng: frames[np.arange(len(frames)) % rng.integers(2, 12)],
    "flicker": lambda frames, rng: np.resize([frames[0], frames[0, :, ::-1]], frames.shape),
    "part dies": lambda frames, rng: frames * ~_part(frames, rng),
    "part sticks": lambda frames, rng: np.where(_part(frames, rng), 4095, frames),
    "part is noise": lambda frames, rng: np.where(_part(frames, rng), _noise(frames, rng), frames),
    "lines die": lambda frames, rng: frames * (rng.random(frames.shape[2]) > rng.uniform(0.1, 0.6)),
    "gain jumps": lambda frames, rng: frames * _gain(rng),
    "gain fades": lambda frames, rng: frames * _fade(frames, rng),
    "part's gain jumps": lambda frames, rng: frames * np.where(_part(frames, rng), _gain(rng), 1),
    "part fades": lambda frames, rng: frames * np.where(_part(frames, rng), _fade(frames, rng), 1),
    "offset": lambda frames, rng: frames + rng.choice([20, 500, 3000]),
    "saturation": lambda frames, rng: np.minimum(frames * rng.choice([3, 10, 100]), frames.max()),
    "visitor": lambda frames, rng: frames + _weight(frames, rng),
    "slipped columns": lambda frames, rng: np.roll(frames, 2 * rng.integers(1, 5), axis=2),
}


def with_fault(frames, name, rng):
    """The frames, and the range of those that have it. That may be at the start or the end."""
    length = rng.integers(len(frames) // 8, 2 * len(frames) // 3)
    first = rng.choice([0, len(frames) - length, *rng.integers(len(frames) - length, size=3)])
    faulty = np.array(frames, float)
    faulty[first : first + length] = FAULTS[name](faulty[first : first + length], rng).round().clip(0, 4095)
    return faulty, range(first, first + length)
