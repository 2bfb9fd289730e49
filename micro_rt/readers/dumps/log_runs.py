"""Find the runs of numbers in one line of a log, each with the text that labels it."""

import re
from dataclasses import dataclass

from micro_rt.files.numbers import HEX, HEX_FLOAT, REAL
from micro_rt.readers.dumps.records import is_ascii_column

_TOKEN = re.compile(
    rf"""(?P<label>(?:\([^()]{{0,120}}\)|(?:\[[^\[\]]{{0,40}}\]){{1,8}})\ *[:=]
                 | (?:(?<=\w)|^\s*+)(?:\[\ *\d{{1,10}}\]){{1,8}}(?=\ *-?>|\s+[-\w]|\s*\[[^\]]*,)
                 | ^\s*+\d{{1,10}}\)(?=\ +[-\d])
                 | (?<![\w.])(?:0x)?[0-9a-f]{{1,10}}(?:(?:\.\.|-)\d{{1,10}})?(?:\ *[:=]|\ ->))
      | (?:(?<![\w.#/])|(?<=\d)(?=-\d{{3}}))
        (?P<number>-?\d\.\d{{1,9}}\*2\^-?\d{{1,3}}
                 | -?{HEX_FLOAT} | -?{HEX}
                 | {REAL}(?!\w)
                 | [-+]?\d{{1,48}}\.\d{{1,60}}(?:e[-+]?\d{{1,2}})?(?=f\b)
                 | [0-9a-f]++)
        (?:f\b)?(?![\w/]|\.\w)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_SEPARATOR = re.compile(r"""[\s,;|'"]*+(?:[\])}]++[\s,;]*+[\[({][\[({\s]*+)?""")
_UNIT = re.compile(
    r"\s*+(?:%|(?:[mun\u00b5]?s|sec|[km]i?b|bytes?|cycles?|ticks?|[km]?hz|values?|elements?|items?)\b)", re.IGNORECASE
)
_JOINED_BYTES = re.compile(
    r"(?:(?<=m-buffer-)|(?<![\w:-])(?=(?:\w\w[:-]){3}|(?:\d\d[:-]){0,2}\d?[a-f]\d?[:-]?\w\w))"
    r"[0-9a-f]{2}(?:[:-][0-9a-f]{2})*(?![\w:]|-[0-9a-f]{2})",
    re.IGNORECASE,
)
_MARKED_BYTE = re.compile(r"\\x([0-9a-fA-F]{2})|\b([0-9a-fA-F]{2})h\b")
_NOT_VALUES = re.compile(r"\b(?:np|numpy)\.\w+(?=\()|\b(?:n|len|count|size)=\d+(?=,? +[-\d])")
_LONGEST_LABEL = 200


@dataclass
class NumberRun:
    """Numbers with nothing but separators between them. ``depth`` counts the brackets that it leaves open."""

    line: int
    label: str
    cells: list[str]
    tail: str
    first: bool
    depth: int


def line_runs(number: int, line: str) -> list[NumberRun]:
    """The runs of ``line``. A lone number in prose and a number with a unit count as text."""
    line = _MARKED_BYTE.sub(r" 0x\1\2", _NOT_VALUES.sub("", _without_text_column(line)))
    line = _JOINED_BYTES.sub(_separated_bytes, line)
    groups: list[list[re.Match[str]]] = []
    for token in _TOKEN.finditer(line):
        if not token["number"] or _UNIT.match(line, token.end()):
            continue
        if groups and _SEPARATOR.fullmatch(line, groups[-1][-1].end(), token.start()):
            groups[-1].append(token)
        else:
            groups.append([token])
    groups = [group for group in map(_without_words, groups) if group and not _is_prose(group, line)]
    ends = [0, *(group[-1].end() for group in groups)]
    starts = [*(group[0].start() for group in groups), len(line)]
    runs = []
    for index, group in enumerate(groups):
        label, tail = line[ends[index] : starts[index]][-_LONGEST_LABEL:], line[ends[index + 1] : starts[index + 1]]
        opening = label[len(label.rstrip("[{ \t")) :]
        closing = tail[: len(tail) - len(tail.lstrip("]}, \t"))]
        depth = bracket_balance(opening + line[starts[index] : ends[index + 1]] + closing)
        runs.append(NumberRun(number, label, [token["number"].lower() for token in group], tail, index == 0, depth))
    return runs


def bracket_balance(text: str) -> int:
    """Square and curly brackets opened, less those closed."""
    return text.count("[") + text.count("{") - text.count("]") - text.count("}")


def _separated_bytes(joined: re.Match[str]) -> str:
    pairs = re.split("[:-]", joined[0])
    if len(pairs) == 1 and not joined.string.endswith("m-buffer-", 0, joined.start()):
        return joined[0]
    return "".join(f" 0x{pair}" for pair in pairs)


def _without_text_column(line: str) -> str:
    """Bytes followed by their text, as Zephyr prints them, are known to be hexadecimal."""
    head, bar, text = line.partition("|")
    words = head.split() if bar else []
    count = next((index for index, word in enumerate(words[::-1]) if not re.fullmatch("[0-9a-fA-F]{2}", word)), None)
    kept = 0 if count is None else len(words) - count
    if words[kept:] and is_ascii_column(bar + text.rstrip(), bytes.fromhex("".join(words[kept:]))):
        return " ".join(words[:kept] + [f"0x{pair}" for pair in words[kept:]])
    return line


def _without_words(group: list[re.Match[str]]) -> list[re.Match[str]]:
    """Drop a word such as "a" or "feed" from either end, unless its neighbours are hexadecimal too."""
    cells = [token["number"] for token in group]
    for end in (0, -1):
        word = cells[end] if cells else ""
        if not re.fullmatch("[a-fA-F]+", word):
            continue
        others = cells[1:] if end == 0 else cells[:-1]
        decimal = any(re.search("[-+.]|x", cell) for cell in others)
        alike = len(word) <= 2 or word.lower().startswith("ff") or all(len(cell) == len(word) for cell in others)
        if (
            decimal
            or (len(word) > 1 and word.istitle())
            or not (alike or any(re.search("[a-fA-F]", c) for c in others))
        ):
            del cells[end], group[end]
    return group


def _is_prose(group: list[re.Match[str]], line: str) -> bool:
    if len(group) > 1:
        return False
    start, end = group[0].span()
    assigned = line[max(start - 8, 0) : start].rstrip().endswith((":", "=", "["))
    return not assigned and bool(re.match(r" [a-zA-Z]| \([^()]*\)[:=]", line[end : end + 60]))
