"""Blur, augment and filter as a first script would: one photo after another, at full size.

Writes the seconds that each photo took to seconds.json.
"""

import json
import sys
import time
from pathlib import Path

import albumentations as A
import cv2
import dlib
import numpy as np

STRENGTH, COPIES = 0.09, 9
FEATURES = (slice(17, 22), slice(22, 27), slice(27, 36), slice(36, 42), slice(42, 48), slice(48, 68))
AUGMENT = A.Compose(
    [
        A.HorizontalFlip(),
        A.Affine(rotate=(-15, 15), translate_percent=(-0.1, 0.1), scale=(0.9, 1.1), p=1),
        A.ColorJitter(0.2, 0.2, 0.2, hue=0, p=1),
        A.GaussNoise(std_range=(0, 0.02), per_channel=False),
        A.ToGray(p=0.1),
    ],
    keypoint_params=A.KeypointParams("xy", remove_invisible=False),
)


def blurred(photo: np.ndarray, points: np.ndarray) -> np.ndarray:
    sigma = STRENGTH * 2.2 * np.linalg.norm(points[36:42].mean(axis=0) - points[42:48].mean(axis=0))
    result = cv2.GaussianBlur(photo, (0, 0), 3 * sigma)
    for factor, regions in ((2, [points]), (1, [points[part] for part in FEATURES])):
        mask = np.zeros(photo.shape[:2], np.uint8)
        for region in regions:
            cv2.fillConvexPoly(mask, cv2.convexHull(region), 1)
        cv2.copyTo(cv2.GaussianBlur(photo, (0, 0), factor * sigma), mask, result)
    return result


def is_usable(path: str) -> bool:
    grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    return 20 < grey.mean() < 240 and cv2.Laplacian(grey, cv2.CV_64F).var() > 0.1


if __name__ == "__main__":
    landmark_model, *photos = sys.argv[1:]
    detector, predictor, seconds = dlib.get_frontal_face_detector(), dlib.shape_predictor(landmark_model), []
    for path in photos:
        start = time.perf_counter()
        photo = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        face = max(detector(photo), key=dlib.rectangle.area)
        points = np.array([(point.x, point.y) for point in predictor(photo, face).parts()], np.int32)
        original = blurred(photo, points)
        for number in range(1 + COPIES):
            image = AUGMENT(image=original, keypoints=points)["image"] if number else original
            name = f"{Path(path).stem}-{number}.jpg"
            cv2.imwrite(name, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
            if not is_usable(name):
                Path(name).unlink()
        seconds.append(time.perf_counter() - start)
    Path("seconds.json").write_text(json.dumps(seconds))
