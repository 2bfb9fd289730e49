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
    EXPECTED = (
        r"exp(?:ect(?:ed|s|ing)?|out)?|golden|gold(?=.(?:out|res|val|sco))|ref(?:erences?)?|want(?:ed)?|should|truth|desired|baseline"
        r"|(?:correct|true|python|desktop)(?=.(?:out|res|val|sco))"
    )
    REMARK = (
        r"shapes?|dims?|size|len(?:gth)?|count|type|scale|zero.?point|zp|time|took|latency|ticks?|cycles|arena|heap"
        r"|crc|checksum|version|status|top|argmax|best|max|min|i|idx|index|mac|addr(?:ess)?|t(?= ?=)"
        r"|anomaly(?:.(?:score|prediction))?|returned|battery|accuracy|progress|usage"
    )


class NumberKind(enum.Enum):
    """How surely a number in a log is that of a vector."""

    VECTOR = "vector 3"
    CASE = "test 3, which may count from 1"
    COUNTER = "inference 3, which may also count on and on"
    MARK = "a mere 3 in front of the values, which may also be a time or never change"


_ROLES = re.compile("(?<![a-z])(?:" + "|".join(f"(?P<{role.name}>{role.value})" for role in LabelRole) + ")(?![a-z])")
_EXPECTED = re.compile(rf"(?<![a-z])(?:{LabelRole.EXPECTED.value})(?![a-z])")
_EXPECTED_TITLE = re.compile(rf"^\W*{_EXPECTED.pattern}|{_EXPECTED.pattern}.(?:values|{LabelRole.OUTPUT.value})")
_EXPECTED_CLASS = re.compile(rf"{_EXPECTED.pattern}.(?:label|class)\W+\w")
_THE_BOARDS = re.compile(r"(?<![a-z])(?:got|actual|measured|observed|board|device)(?![a-z])")
_EXPECTED_OF_THE_BOARD = re.compile(r"(?<=expected)[a-z _(]{1,24}(?:board|device)")
_MERE_NAMES = re.compile(r"golden[ _](?:self.?test|test|invoke|report|retriever)|reference.kernel")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
INDEX = re.compile(r"0x[0-9a-fA-F]{1,16}|[0-9]{1,18}")
_NUMBER_MARK = "\0"
"""Stands for a number in a template. No printed line holds it."""
_TENSOR_NAME = re.compile(
    r"(?<![a-z0-9])(layer|node|tensor|input|out(?:put)?)(?![a-z])(?:(?:[ _#=:]{0,3}|( ?[\[(] ?))(\d{1,9})(?![\d.]))?"
)
_SYNONYMS = {"node": "layer", "out": "output"}
VECTOR_NAME = re.compile(
    r"""(?<![a-z0-9])(?:(?P<vector>vec(?:tor)?)|(?P<case>(?<!self.)test(?:case)?|sample|case)
                       | inference|frame|run|iter(?:ation)?|window|image|example)
        (?!_?\d+\ ?[:=]\ *-?\d+\.\d+%?(?![\s,;]*[-\d]))  # "test1: 0.5" is the score of a class
        (?:[ _#]{0,2}(?P<spaced>\d{1,18})\b(?!\.\d|,\d|\ ?(?:k?hz|[mu]?s|%|vectors|samples)\b|[\s,;]+-?\d)
         | \[(?P<indexed>\d{1,18})\](?!\s*[:=]\s*\S+\s*$)
         | "?\ ?[:=]\ ?(?P<assigned>\d{1,18})\b(?![\s,;.]*-?\d|\ ?(?:k?hz|[mu]?s|%|ticks|cycles)\b))""",
    re.VERBOSE | re.IGNORECASE,
)
"""A number that names a vector or counts the inferences, wherever it stands."""
_MARK = re.compile(
    r"""(?:^\W*?(?=\d+\ ?(?:[:)\]/]|->)) | \#\ ?
         | (?<![a-z0-9])(?:t?v|id|idx|index|[ikn]|no\.|row|step|trial|batch|img|clip|test|sample|case
                          | input(?=.*out)|out(?:put)?|result|golden)[ _=:\[]{0,2})
        (\d{1,18})(?![\w.]|,\ ?\d|\]\[|\ ?[mu]?s\b)""",
    re.VERBOSE | re.IGNORECASE,
)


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
    text = _EXPECTED_OF_THE_BOARD.sub("", _MERE_NAMES.sub("", _WORD_START.sub(" ", label).lower()))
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
        return role if _EXPECTED_TITLE.search(heading.lower()) and not _EXPECTED_CLASS.search(heading.lower()) else None
    return role


def role_of(label: str, heading: str = "") -> LabelRole | None:
    own, above = wording_of(label), heading_role(heading)
    return above if above is LabelRole.EXPECTED and not own.names_the_board else own.role or above


def number_kind(name: re.Match[str]) -> NumberKind:
    """Of a match of `VECTOR_NAME`."""
    return NumberKind.VECTOR if name["vector"] else NumberKind.CASE if name["case"] else NumberKind.COUNTER


@lru_cache(maxsize=4096)
def mark_in(label: str, size: int | None) -> int | None:
    """The number in a label such as ``3:``, ``[3]``, ``#3`` or ``v3``. That in ``output[5]`` may be the ``size``."""
    mark = _MARK.search(label)
    return int(mark[1]) if mark and not mark[0].lower().endswith((f"t[{size}", f"n={size}")) else None


def tensor_names(label: str, *, brackets: bool = True) -> dict[str, int | None]:
    """The words ``layer``, ``tensor``, ``input`` and ``output`` in a label, each with its number if any."""
    names: dict[str, int | None] = {}
    for word, bracket, digits in _TENSOR_NAME.findall(label.lower()):
        names[_SYNONYMS.get(word, word)] = int(digits) if digits and (brackets or not bracket) else None
    if "tensor" in names and (kind := re.search(r"(input|output)[ _]?tensor", label.lower())) and len(names) == 2:
        return {kind[1]: names[kind[1]] or names["tensor"]}
    return {word: at for word, at in names.items() if at is not None or word in ("input", "output")}
