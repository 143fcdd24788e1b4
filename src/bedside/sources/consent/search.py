"""Which files of a source could be about consent or withdrawal, by their names or by what they say."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from bedside.core.errors import BedsideError
from bedside.sources.files import table
from bedside.sources.files.media import media_files
from bedside.sources.files.tree import Tree
from bedside.sources.settings import Source

# The second look gets past a header with a name for each of a mat's sensors.
_HEAD_BYTES = (16_384, 262_144)
_LARGE_BYTES = 1_000_000
_LISTS = (".txt", ".lst", ".list", ".dat", ".tab")
_NOTES = (".json", ".jsonl", ".md", ".yaml", ".yml")
_MAX_NOTE_BYTES = 2_000_000
_PICTURE_OR_VIDEO = r"jpe?g|png|tiff?|pgm|webp|hei[cf]|avif|bmp|gif|3gp|avi|m4v|mkv|mov|mp4|mpe?g|mts|webm|wmv"
_NEVER_A_LIST = re.compile(
    rf"\.({_PICTURE_OR_VIDEO}|npy|py|xmp|aae)$"
    r"|(^|/)(read[ _-]?me|licen[cs]e|copying|citation|datasheet)([ ._-](?![^/]*(consent|withdr))[^/]*)?$"
    # YOLO's classes, and what pmd, CK+ and a web search bring along.
    r"|(^|/)(classes\.txt|sha256sums\.txt|subject-info-i+\.csv|consent-for-publication\.doc|frozen-search\.json)$",
    re.IGNORECASE,
)
# Predictions and key files give `consent withdrawn` as a reason, and a search's titles say anything.
_OWN_HEADERS = ("source,label,score", "source,output,status,reason", "file,title,author,licence")

# All of these read lower case.
_GAP = r"[ _-]?"
_WITHDRAWAL = (
    rf"withdr(?:awn|ew|awals?)|revo(?:ked|cations?)|opt(?:ed)?{_GAP}outs?|do{_GAP}n[o'’]?t{_GAP}(?:use|include)"
    rf"|(?:no|not|non|without){_GAP}consent(?:ed)?|unconsented|撤回|撤销|不同意|退出"
)
_REFUSAL = (
    rf"{_WITHDRAWAL}|withdraws?|refus(?:ed|als?)|declined|exclu(?:ded?|sions?)|drop(?:ped)?{_GAP}outs?"
    rf"|(?:black|block|deny){_GAP}list|拒绝|排除|禁用"
)
_ANY = rf"{_REFUSAL}|consent|permissions?|authori[sz](?:ed|ation)|同意|授权"
_FILLER = r"(?:[\W\d_]|patients?|subjects?|participants?|people|persons?|ids?|list|of|consents?|名单|患者|已)*"
_TOPIC = re.compile(rf"{_ANY}|(?<![a-z])icf(?![a-z])")
_WITHDRAWN_NAME = re.compile(rf"{_FILLER}(?:{_WITHDRAWAL}){_FILLER}")
_REFUSED_NAME = re.compile(rf"{_FILLER}(?:{_REFUSAL}){_FILLER}")
_FORMS_FOLDER = re.compile(r"(signed|scanned|informed|patient|[\W\d_])*consents?(forms?|scans?|[\W\d_])*|(知情)?同意书")
_FORM = re.compile(rf"consent{_GAP}form|同意书")
# One person's form or the blank one, as against a list of people.
_ONE_FORM = re.compile(r"(?<![a-z])(forms?|template|signed|information|(?!v\d)[a-z]{1,3}\d{2,})(?![a-z])|同意书")
_MANY_PEOPLE = re.compile(rf"{_REFUSAL}|regist|list|log(?![a-z])|status|track|名单|登记")
_NEGATED = r"\b(?:refus|declin|den[iy]|not?\b|never|without).{0,30}consent|consent[ :]+(?:refus|declin|den|not?\b)"
_WITHDRAWS = re.compile(rf"{_WITHDRAWAL}|{_NEGATED}")
_CELL = rf"(?:{_REFUSAL}|denied|not given|expired|过期)"
_REFUSING_CELL = re.compile(_CELL)
_MENTION = re.compile(rf"{_WITHDRAWAL}|consent|同意|授权|拒绝|排除")
# These are common in prose, so they count only in a heading or a short cell.
_HINT = re.compile(
    rf"(?<![a-z])(?:{_CELL}|permissions?|authori[sz](?:ed|ation)|icf|expir(?:es|y)|valid.until)(?![a-z])"
)
_MAX_CELL_WORDS = 4
_READINGS = re.compile(r"""(?<![\d.])\d[\d.eE+-]{0,30}+(?:["\t ,;|]{1,20}+-?\d[\d.eE+-]{0,30}+){7}""")
_BOXES = re.compile(r"\s*\d+(\.0)?( +-?[01]?\.\d+){4}")
_WIDE = re.compile(r"^(?:[^,;\t|]*+[,;\t|]){7}")
_LETTER = re.compile(r"[^\W\d_]")


def suspects(tree: Tree, source: Source, samples: Iterable[str] = ()) -> list[str]:
    """The files to read for consent. Tables of numbers are judged by their first lines, so that this is quick."""
    files = list(filter(may_be_a_list, _files(tree, samples)))
    pictures = {_stem(file) for file in media_files(tree) if not may_be_a_list(file)} if files else set()
    return [
        file
        for file in files
        if not (_stem(file) in pictures and "/labels/" in f"/{file}" and file.endswith(".txt"))
        and not is_unrelated(file, source)
        and _is_suspect(tree, file, is_sidecar=_stem(file) in pictures)
    ]


def may_be_a_list(file: str) -> bool:
    return not _NEVER_A_LIST.search(file)


def is_unrelated(file: str, source: Source) -> bool:
    """A pattern may stand for the file's name, its path, or a folder above it."""
    parts = file.lower().split("/")
    runs = ["/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end)]
    patterns = [pattern.lower().replace("\\", "/").removeprefix("./").strip("/") for pattern in source.unrelated_tables]
    return any(run == pattern or fnmatchcase(run, pattern) for pattern in patterns for run in runs)


def can_be_read(file: str) -> bool:
    return table.is_table(file) or file.lower().endswith(_LISTS)


def names_of(file: str) -> list[str]:
    """A file's own name, and its folder's if that says nothing but what the folder is about."""
    folder = _folder(file)
    return [_stem(file), *([folder] if _REFUSED_NAME.fullmatch(folder) or _FORMS_FOLDER.fullmatch(folder) else [])]


def is_on_topic(name: str) -> bool:
    """Of a file, a sheet or a column."""
    return bool(_TOPIC.search(name.lower()))


def names_withdrawals(name: str) -> bool:
    """`Withdrawn patients 2030` does, and `not withdrawn` does not."""
    return bool(_WITHDRAWN_NAME.fullmatch(name.lower()))


def names_refusals(name: str) -> bool:
    """As `names_withdrawals`, and words such as `excluded` that may have other causes."""
    return bool(_REFUSED_NAME.fullmatch(name.lower()))


def may_refuse(cell: str) -> bool:
    text = cell.lower().strip(" .:!")
    return bool(_WITHDRAWS.search(text) or _REFUSING_CELL.fullmatch(text))


def mentions_consent(text: str) -> bool:
    text = text.lower()
    if _MENTION.search(text):
        return True
    cells = re.split(r"[,;\t|\r\n]", text) if _HINT.search(text) else []
    return any(len(cell.split()) <= _MAX_CELL_WORDS and _HINT.search(cell) for cell in cells)


def is_marked_withdrawn(sample: str, *, is_picture: bool) -> bool:
    """By a folder above it or, for a picture, by its own name."""
    in_name = is_picture and re.search(_WITHDRAWAL, _stem(sample))
    return bool(in_name) or any(map(names_refusals, sample.split("/")[:-1]))


def is_scanned_form(picture: str) -> bool:
    return bool(_FORMS_FOLDER.fullmatch(_folder(picture)) or _FORM.search(_stem(picture)))


def _files(tree: Tree, samples: Iterable[str]) -> list[str]:
    """A source that is one table adds what lies beside it, beside its samples, or in a folder named for consent."""
    if tree.path.is_dir() or not table.is_table(tree.path.name):
        return tree.files
    below = {path.name for path in tree.folder.iterdir() if path.is_dir() and is_on_topic(path.name)}
    folders = {"", *below, *map(posixpath.dirname, samples)}
    return sorted(
        posixpath.join(folder, path.name)
        for folder in folders
        for path in (tree.folder / folder).glob("*")
        if not path.name.startswith((".", "~$")) and path.name != "params.yaml" and path.is_file()
    )


def _is_suspect(tree: Tree, file: str, *, is_sidecar: bool) -> bool:
    is_named = not is_sidecar and any(map(is_on_topic, names_of(file)))
    if file.lower().endswith(table.WORKBOOKS):
        return True
    if not can_be_read(file):
        return (is_named and not _is_form(file)) or _is_telling_note(tree, file)
    try:
        return _says_so(tree, file, is_named=is_named)
    except BedsideError:
        return True  # Reading it for consent will say why it cannot be read.


def _says_so(tree: Tree, file: str, *, is_named: bool) -> bool:
    head, size = table.loose_text(tree, file, _HEAD_BYTES[0]), tree.size(file) or 0
    if size > _HEAD_BYTES[0] and not _holds_readings(head):
        head = table.loose_text(tree, file, _HEAD_BYTES[1])
    if head.startswith(_OWN_HEADERS):
        return False
    if _BOXES.match(head) or _holds_readings(head):
        headers = [line for line in head.splitlines()[:30] if _LETTER.search(line) and _WIDE.search(line)]
        is_only_named = names_refusals(_stem(file)) or bool(_FORMS_FOLDER.fullmatch(_stem(file)))
        return is_only_named or any(map(mentions_consent, headers))
    # A table in another encoding could say anything.
    if is_named or (table.is_table(file) and "\ufffd" in head[:-1]):
        return True
    is_log = size > _LARGE_BYTES and _is_wordless(head[-_HEAD_BYTES[0] :])
    return mentions_consent(head if is_log or size <= _HEAD_BYTES[1] else table.loose_text(tree, file))


def _holds_readings(head: str) -> bool:
    """Rows of numbers with next to no words among them, as a mat or a set of pixels has."""
    end = head[-min(len(head), _HEAD_BYTES[0]) // 2 :]
    return _is_wordless(end) and bool(_READINGS.search(end))


def _is_wordless(text: str) -> bool:
    return len(_LETTER.findall(text)) < 0.05 * len(text)


def _is_form(file: str) -> bool:
    if not file.lower().endswith((".pdf", ".doc", ".docx", ".odt", ".rtf")):
        return False
    names = " ".join(names_of(file))
    return not _MANY_PEOPLE.search(names) and bool(_ONE_FORM.search(names) or _FORMS_FOLDER.fullmatch(_folder(file)))


def _is_telling_note(tree: Tree, file: str) -> bool:
    if not file.lower().endswith(_NOTES):
        return False
    text = table.loose_text(tree, file, _MAX_NOTE_BYTES).lower()
    return bool(re.search(rf'{_WITHDRAWAL}|consent\w*"?\s*:\s*"?(?:no|false|0|refused|declined)\b', text))


def _stem(file: str) -> str:
    return posixpath.splitext(posixpath.basename(file))[0].lower()


def _folder(file: str) -> str:
    return posixpath.basename(posixpath.dirname(file)).lower()
