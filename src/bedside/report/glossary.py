"""What the names in the report's tables mean. The page puts each meaning beside its name."""

from bedside.evaluation.conditions import CONDITIONS
from bedside.evaluation.results import Result
from bedside.evaluation.risk import SAME_PHOTO, Risk
from bedside.evaluation.views import BEFORE_SIMULATION

KINDS = {
    "photos": "photographs",
    "face-crops": "cropped faces",
    "frames": "pressure-mat frames",
    "posture-photos": "photographs of posture",
}
NETWORKS = {
    "safe_yolo": "a face detector and classifier based on YOLO11n",
    "stock_yolo": "an Ultralytics detector that finds and classifies the face",
    "sge_efficientnet": "a classifier based on EfficientNetV2",
    "eau_cnn": "a convolutional network for each group of facial regions, with a shared head",
    "small_resnet": "a residual network",
    "posture_cnn": "a convolutional network",
    "timm_model": "a classifier from the timm library",
    "own_model": "a PyTorch module of the authors' own",
}
SPLITS = {"train": "training", "val": "validation", "test": "test", "cv": "all folds"}
METHODS = {"blur": "blurred", "surrogate": "surrogate", "none": "unaltered"}
FIGURES = {
    "curves": "Training, epoch by epoch. The param train.keep says whether the best epoch or the last is kept. This "
    "figure ignores what the quality filter rejected and any open-set threshold, so it can differ from the table's.",
    "scores": "Predicted against true scores on the test. A perfect model lies on the dotted line.",
    "open_set_curves": "Each scorer on the test data, over every threshold. The thick line is the scorer in use.",
    "heat_maps": "Where the network looked, in red. A refused sample's map is of the class that came closest.",
    "embedding": "Test samples that look alike to the network lie close together.",
    "feature_maps": "One test sample of each class, and the five channels of the network that vary the most.",
}
_METRICS = {
    "accuracy": "share of all samples that got the correct answer; no answer counts as wrong",
    "answered": "share of samples that got a class",
    "accuracy_when_answered": "accuracy on the samples that got a class",
    "mae": "mean distance of the predicted score from the true one; no answer counts as the far end; lower is better",
    "mae_when_answered": "mae on the samples that got a score",
    "kappa": "agreement beyond chance, with quadratic weights; 1 is perfect and 0 is guessing",
    "kappa_when_answered": "kappa on the samples that got a score",
    "precision": "how often an answer is correct, averaged over the classes",
    "recall": "share of a class that is found, averaged over the classes",
    "f1": "precision and recall in one figure",
    "mAP50": "average precision of boxes that half overlap the face",
    "mAP50-95": "average precision of boxes, over stricter and stricter overlaps",
    "calibration_error": "gap between confidence and accuracy; lower is better",
    "known_accuracy": "accuracy on known classes if nothing were refused",
    "auroc": "how well two classes are told apart, or in an open set unknown from known; guessing gives 0.5",
    "auroc_when_answered": "how well the two classes are told apart, on the samples that got one",
    "aupr": "average precision in finding the unknown samples",
    "fpr95": "known samples refused to catch 95% of unknown ones; lower is better",
}
_VIEWS = {
    "unseen": "without test pictures that are also in training",
    "filtered": "without test samples that any stage rejected, or whose face could not be read",
    BEFORE_SIMULATION: "the same photos, as they were taken",
    **{name: f"a face {condition.phrase}" for name, condition in CONDITIONS.items()},
}
_ATTACKS = {
    "plain_gallery": "a face recognizer that holds ordinary photos of everyone",
    "parrot": "a face recognizer whose photos were anonymized as these are",
    "thumbnail": "compares tiny thumbnails: hair, skin tone, clothes and room",
    "adaptive": "studies the whole set, to magnify faint traces of each face",
}


def metric_meaning(name: str) -> str:
    _, is_of_a_class, label = name.partition("/")
    return f"share of '{label}' that is found" if is_of_a_class else _METRICS[name]


def view_meaning(name: str, result: Result) -> str:
    """Of a view that has only accuracies."""
    if name in result.experiment.settings.evaluate.merge:
        return "known classes merged into coarser ones, with nothing refused"
    return _VIEWS.get(name, "")


def attack_meaning(name: str, audit: Risk) -> str:
    return "a face recognizer that holds these very originals" if audit.gallery == SAME_PHOTO else _ATTACKS[name]
