"""What the text beside some numbers says of them: whose they are, and which tensor and vector they show."""

import enum
import re
from dataclasses import dataclass
from functools import lru_cache


class LabelRole(enum.Enum):
    """The role of the numbers after a label. The value is the pattern of the labels that indicate it."""

    __hash__ = object.__hash__  # Enum's own is slow, and a long log asks for millions

    OUTPUT = (
        r"out(?:puts?|buf\w*|data)?|results?|pred(?:s|ictions?|icted)?|scores?|logits?|prob(?:s|abilit\w+)?"
        r"|got|actual|y_?(?:val(?:ue)?|hat)"
    )
    INPUT = r"in(?:puts?|buf\w*)|in(?=[\[:=_])|features?|x_?val(?:ue)?|^\W*x(?= ?[:=])"
    EXPECTED = r"exp(?:ect(?:ed)?)?|golden|ref(?:erence)?|want(?:ed)?|should|truth"
    REMARK = (
        r"shapes?|dims?|size|len(?:gth)?|count|type|scale|zero.?point|zp|time|took|latency|ticks?|cycles|arena|heap"
        r"|crc|checksum|version|status|top|argmax|best|max|min|i|idx|index|mac|addr(?:ess)?|t(?= ?=)"
        r"|anomaly(?:.(?:score|prediction))?|returned|battery|accuracy|progress|usage"
    )


_ROLES = re.compile("(?<![a-z])(?:" + "|".join(f"(?P<{role.name}>{role.value})" for role in LabelRole) + ")(?![a-z])")
_EXPECTED = re.compile(rf"(?<![a-z])(?:{LabelRole.EXPECTED.value})(?![a-z])")
_EXPECTED_TITLE = re.compile(rf"^\W*{_EXPECTED.pattern}|{_EXPECTED.pattern}.(?:values|{LabelRole.OUTPUT.value})")
_THE_BOARDS = re.compile(r"(?<![a-z])(?:got|actual|measured|observed|board|device)(?![a-z])")
_MERE_NAMES = re.compile(r"golden[ _](?:self.?test|test|invoke|report)|reference.kernel")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
INDEX = re.compile(r"0x[0-9a-fA-F]{1,16}|[0-9]{1,18}")
_NUMBER_MARK = "\0"
"""Stands for a number in a template. No printed line holds it."""
_TENSOR_NAME = re.compile(
    r"(?<![a-z0-9])(layer|node|tensor|input|out(?:put)?)(?![a-z])(?:(?:[ _#=:]{0,3}|( ?[\[(] ?))(\d{1,9})(?![\d.]))?"
)
_SYNONYMS = {"node": "layer", "out": "output"}
VECTOR_NAME = re.compile(
    r"""(?<![a-z0-9])(?:(?P<vector>vec(?:tor)?|test|sample|case)|inference|frame|run|iter(?:ation)?|window|image|example)
        (?:[ _#]{0,2}(?P<spaced>\d{1,18})\b(?!\.\d|,\d|\ ?(?:k?hz|[mu]?s|%|vectors|samples)\b|[\s,;]+-?\d)
         | \[(?P<indexed>\d{1,18})\](?!\s*[:=]\s*\S+\s*$)
         | "?\ ?[:=]\ ?(?P<assigned>\d{1,18})\b(?![\s,;.]*-?\d|\ ?(?:k?hz|[mu]?s|%|ticks|cycles)\b))""",
    re.VERBOSE | re.IGNORECASE,
)
"""The number of a vector, or with a word other than ``vector``'s, that of an inference, which may count on and on."""


@dataclass(frozen=True, slots=True)
class Wording:
    """What a label says, whatever its numbers are. The ``template`` is what the lines of one record have in common."""

    template: str
    role: LabelRole | None
    has_number: bool
    has_letter: bool
    names_tensor: bool
    names_the_board: bool


@lru_cache(maxsize=4096)
def wording_of(label: str) -> Wording:
    """The role is that of the last keyword outside parentheses, but "expected" counts wherever it stands."""
    text = _MERE_NAMES.sub("", _WORD_START.sub(" ", label).lower())
    words = [str(word.lastgroup) for word in _ROLES.finditer(re.sub(r"\([^()]*\)", "", text))]
    role = next((LabelRole[word] for word in reversed(words) if word != "EXPECTED"), None)
    if _EXPECTED.search(_THE_BOARDS.split(text)[-1]):
        role = LabelRole.EXPECTED
    template = re.sub(r"[\s,;|\[\](){}]", "", INDEX.sub(_NUMBER_MARK, label)).lower()
    names_tensor = any(word == "input" or at is not None for word, at in tensor_names(label).items())
    has_letter = bool(re.search("[a-z]", template))
    return Wording(template, role, _NUMBER_MARK in template, has_letter, names_tensor, bool(_THE_BOARDS.search(text)))


@lru_cache(maxsize=4096)
def heading_role(heading: str) -> LabelRole | None:
    """The role of the numbers below a line. One such as "Invoke took 12 ms" or "Our reference board" is no title."""
    role = wording_of(heading).role
    if role is LabelRole.REMARK and re.search("[0-9]", heading):
        return None
    if role is LabelRole.EXPECTED and not heading.endswith((":", "=", "[", "{")):
        return role if _EXPECTED_TITLE.search(heading.lower()) else None
    return role


def role_of(label: str, heading: str = "") -> LabelRole | None:
    own, above = wording_of(label), heading_role(heading)
    return above if above is LabelRole.EXPECTED and not own.names_the_board else own.role or above


def tensor_names(label: str, *, brackets: bool = True) -> dict[str, int | None]:
    """The words ``layer``, ``tensor``, ``input`` and ``output`` in a label, each with its number if any."""
    names: dict[str, int | None] = {}
    for word, bracket, digits in _TENSOR_NAME.findall(label.lower()):
        names[_SYNONYMS.get(word, word)] = int(digits) if digits and (brackets or not bracket) else None
    if "tensor" in names and (kind := re.search(r"(input|output)[ _]?tensor", label.lower())) and len(names) == 2:
        return {kind[1]: names[kind[1]] or names["tensor"]}
    return {word: at for word, at in names.items() if at is not None or word in ("input", "output")}
