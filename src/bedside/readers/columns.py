"""What the columns of a table are called, and what counts as blank."""

import re
from collections.abc import Mapping

CONSENT_COLUMNS = {
    "consent": ("consent_status", "consent_given", "consented", "has_consent", "informed_consent", "同意", "知情同意"),
    "consent_expires": (
        "consent_expiry", "consent_expiry_date", "consent_expiration", "consent_until", "consent_valid_until",
        "expires", "expiry", "expiry_date", "valid_until",
    ),
    "consent_withdrawn": ("withdrawn", "withdrawn_on", "withdrawal_date"),
}  # fmt: skip
COLUMNS = {
    "path": (
        "file", "filename", "file_name", "filepath", "file_path", "image", "image_path", "image_name", "image_file",
        "img", "img_path", "photo", "photo_path", "picture", "video", "路径", "文件", "文件名", "图片",
    ),
    "label": ("labels", "class", "expression", "emotion", "posture", "category", "标签", "表情", "体位"),
    "subject": (
        "subject_id", "subjectid", "patient", "patient_id", "patientid", "person", "person_id", "participant",
        "participant_id", "患者", "患者编号", "受试者",
    ),
    "split": (),
    "clip": (),
    "licence": ("license",),
    "label_origin": (),
    **CONSENT_COLUMNS,
}  # fmt: skip
# Attributes reach reports as group names, so other columns, which may hold names or notes, must be asked for.
ATTRIBUTES = ("age", "sex", "gender", "ethnicity", "skin_tone", "view")
NO_HEADER = (
    "No table lists the files. It needs a header with `path` and `label` columns, and rows under it. "
    "If the labels have another heading, give it with --label-column. For class folders, give --format folders."
)
# As R and spreadsheets write a value that is missing or could not be worked out.
_NO_VALUE = re.compile(r"NA|#(?i:n/a)|#[A-Z/0]+[!?]")


def has_column(names: set[str], *roles: str) -> bool:
    return any(not names.isdisjoint((role, *COLUMNS[role])) for role in roles)


def is_model_labelled(cells: Mapping[str, str]) -> bool:
    return "model" in cells.get("label_origin", "").lower()


def value_of(cell: str | None) -> str | None:
    """None for a blank or a placeholder, which would otherwise make a class or one person of all the unknowns."""
    if cell is None or cell.lower() in ("", "-", "?", "n/a", "nan", "null", "unknown") or _NO_VALUE.fullmatch(cell):
        return None
    return re.sub(r"^(\d+)\.0$", r"\1", cell)
