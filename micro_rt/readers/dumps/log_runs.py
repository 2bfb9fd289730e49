"""Find the runs of numbers in one line of a log, each with the text that labels it.

A long log has few kinds of line. So a line loses the middle of its lists, all its digits become ones, and the `Layout`
of what remains is worked out once.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from micro_rt.files.numbers import HEX, HEX_FLOAT, REAL
from micro_rt.readers.dumps.labels import VECTOR_NAME, LabelRole, NumberKind, Wording, number_kind, wording_of
from micro_rt.readers.dumps.messages import may_hold_message
from micro_rt.readers.dumps.records import NumberRun, VectorNumber, is_ascii_column

_TOKEN = re.compile(
    rf"""(?P<label>(?:\([^()]{{0,120}}\)|(?:\[[^\[\]]{{0,40}}\]){{1,8}})\ *[:=]
                 | (?:(?<=\w)|^\s*+)(?:\[\ *\d{{1,10}}\]){{1,8}}(?=\ *-?>|\s+[-\w]|\s*\[[^\]]*,)
                 | ^\s*+\(?\d{{1,10}}\)(?=\ +[-\d])
                 | (?<![\w.])(?:0x)?[0-9a-f]{{1,10}}(?:(?:\.\.|-)\d{{1,10}})?(?:\ *[:=]|\ ->))
      | (?:(?<![\w.#/])|(?<=\d)(?=-\d{{3}}))
        (?P<number>-?\d\.\d{{1,9}}\*2\^-?\d{{1,3}}
                 | -?{HEX_FLOAT} | -?{HEX}
                 | [-+]?\d{{1,3}}(?:\.\d{{1,12}})?\ ?%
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
    r"(?:(?<=m-buffer-)|(?<![\w:.-])(?!\de-\d\d(?![:-]\w))(?=(?:\w\w[:-]){3}|(?:\d\d[:-]){0,2}\d?[a-f]\d?[:-]?\w\w))"
    r"[0-9a-f]{2}(?:[:-][0-9a-f]{2})*(?![\w:]|-[0-9a-f]{2})",
    re.IGNORECASE,
)
_MARKED_BYTE = re.compile(r"\\x([0-9a-fA-F]{2})|\b([0-9a-fA-F]{2})h\b")
_NOT_VALUES = re.compile(r"\b(?:np|numpy)\.\w+(?=\()|\b(?:n|len|count|size)=\d+(?=,? +[-\d])")
_CLASS_AND_SCORE = re.compile(
    r"\s*+([a-z][a-z_ -]{0,40}\d{1,9}|[a-f]{1,16})[ \t]++\(?(-?\d++\.\d++%?|\d++%)\)?\s*", re.IGNORECASE
)
_NAME_OF_MARK = re.compile(r"(?<![a-z0-9])(?:id|idx|index|[ikn]) ?[:=] ?\Z", re.IGNORECASE)
_NAME_OF_NUMBER = re.compile(r"(?<![a-z])(?:layer|node|tensor) \Z", re.IGNORECASE)
_CELL = r"(?:-?\d{1,48}(?:\.\d{1,160})?(?:e[-+]?\d{1,3})?|(?:0x)?[0-9a-fA-F]{1,16})(?![\w./])"
_LIST_MIDDLE = re.compile(
    rf"[ ,:=\[{{\t](?=[-\da-fA-F]){_CELL}[ ,;\t]++{_CELL}((?:[ ,;\t]++{_CELL})+)(?=[ ,;\t]++{_CELL})"
)
_INDEXED = re.compile(r"\d[\])]?\s*(?:[:=]|->)?\s*$")
_HEX_NUMBER = re.compile("0[xX][0-9a-fA-F]+")
_ONES = str.maketrans("\x01023456789", "0111111111")
_LONGEST_LABEL = 200
_SHORTEST_LIST = 16
_LONGEST_CACHED = 400


class _RunLayout(NamedTuple):
    label: slice
    cells: tuple[slice, ...]
    tail: slice
    depth: int
    wording: Wording


class Layout(NamedTuple):
    """Where a kind of line has its runs and the number of its vector. ``is_title`` if it announces what follows.

    It ``is_chatter`` if it has only lone whole numbers, and no label speaks of an output, a tensor or an index.
    """

    runs: tuple[_RunLayout, ...]
    vector: slice | None
    vector_kind: NumberKind
    is_title: bool
    has_letter: bool
    opens_bracket: bool
    indentation: int
    may_hold_message: bool
    needs_rewriting: bool
    is_chatter: bool


def read_line(number: int, line: str) -> tuple[Layout, list[NumberRun], VectorNumber | None]:
    """The layout of a line, its runs, and the vector that it names."""
    short, middles, layout = _shortened(line)
    if layout.needs_rewriting:
        short, middles, layout = _shortened(_rewritten(line))
    runs: list[NumberRun] = []
    for label, places, tail, depth, wording in layout.runs:
        cells = []
        for place in places:
            cells.append(short[place].lower())
            if place.stop in middles:
                cells += middles[place.stop].lower().replace(",", " ").replace(";", " ").split()
        runs.append(NumberRun(number, short[label], cells, short[tail], not runs, depth, wording))
    return layout, runs, layout.vector and VectorNumber(int(short[layout.vector]), layout.vector_kind, number)


def shape_of(line: str) -> str:
    """What lines with one layout have in common."""
    shape = _HEX_NUMBER.sub(_hex_shape, line) if "0x" in line or "0X" in line else line
    return line if "*2^" in line else shape.translate(_ONES)


def _shortened(line: str) -> tuple[str, dict[int, str], Layout]:
    """The line without the middles of its lists, those by their positions in it, and its layout."""
    middles, position = {}, 0
    while len(line) - position > _SHORTEST_LIST and (found := _LIST_MIDDLE.search(line, position)):
        position = found.start(1)
        middles[position] = found[1]
        line = line[:position] + line[found.end() :]
    return line, middles, (_cached_layout if len(line) < _LONGEST_CACHED else _layout)(shape_of(line))


def _hex_shape(number: re.Match[str]) -> str:
    return "\x01x".ljust(len(number[0]), "1")


def _rewritten(line: str) -> str:
    """The line with its bytes as ``0x80``, without the words of NumPy, and with a colon in "level 3 0.25"."""
    if (named := _CLASS_AND_SCORE.fullmatch(line)) and wording_of(named[1]).role is None:
        return f"{line[: named.end(1)]}: {named[2]}"
    line = _MARKED_BYTE.sub(r" 0x\1\2", _NOT_VALUES.sub("", _without_text_column(line)))
    return _JOINED_BYTES.sub(_separated_bytes, line)


def _layout(line: str) -> Layout:
    vector = _vector_name(line)
    digits = vector and slice(*vector.span(vector.lastgroup or 0))
    runs = _run_layouts(line, digits.start if digits else -1)
    ending = line.rstrip()[-1:]
    return Layout(
        runs,
        digits,
        vector_kind=number_kind(vector) if vector else NumberKind.COUNTER,
        is_title=not runs or ending in ":=[{",
        has_letter=bool(re.search("[a-zA-Z]", line)),
        opens_bracket=ending in ("[", "{"),
        indentation=len(line) - len(line.lstrip()),
        may_hold_message=may_hold_message(line),
        is_chatter=bool(runs) and not vector and all(_is_aside(run, line) for run in runs),
        needs_rewriting="|" in line or _rewritten(line) != line,
    )


_cached_layout = lru_cache(maxsize=2**14)(_layout)


def _is_aside(run: _RunLayout, line: str) -> bool:
    wording = run.wording
    if len(run.cells) > 1 or not wording.has_letter or wording.names_tensor or wording.role is LabelRole.OUTPUT:
        return False
    return wording.role is LabelRole.REMARK or not (
        re.search("[.%]", line[run.cells[0]]) or _INDEXED.search(line[run.label])
    )


def _vector_name(line: str) -> re.Match[str] | None:
    """In "test 1 vector 3" or "run 7 sample 3", the plainer word counts."""
    names = [each for each in VECTOR_NAME.finditer(line) if not (each["assigned"] and _is_value(each))]
    return max(names, key=lambda each: (bool(each["vector"]), bool(each["case"])), default=None)


def _is_value(name: re.Match[str]) -> bool:
    """As in "output vector: 5" or "inference: 41"."""
    return number_kind(name) is NumberKind.COUNTER or wording_of(name.string[: name.start()]).role is not None


def _run_layouts(line: str, vector_start: int) -> tuple[_RunLayout, ...]:
    """A lone number in prose, a number with a unit and the number of a vector count as text."""
    groups: list[list[re.Match[str]]] = []
    for token in _TOKEN.finditer(line):
        if not token["number"] or token.start() == vector_start or _UNIT.match(line, token.end()):
            continue
        if groups and _SEPARATOR.fullmatch(line, groups[-1][-1].end(), token.start()):
            groups[-1].append(token)
        else:
            groups.append([token])
    groups = [group for group in map(_without_words, groups) if group and not _is_prose(group, line)]
    if len(groups) > 1 and len(groups[0]) == 1 < len(groups[1]) and _NAME_OF_MARK.search(line, 0, groups[0][0].start()):
        del groups[0]  # in "id=3 output: 1 2", it belongs to the label
    ends = [0, *(group[-1].end() for group in groups)]
    starts = [*(group[0].start() for group in groups), len(line)]
    runs = []
    for index, group in enumerate(groups):
        before = slice(max(ends[index], starts[index] - _LONGEST_LABEL), starts[index])
        after = slice(ends[index + 1], starts[index + 1])
        label, tail = line[before], line[after]
        opening = label[len(label.rstrip("[{ \t")) :]
        closing = tail[: len(tail) - len(tail.lstrip("]}, \t"))]
        depth = bracket_balance(opening + line[starts[index] : ends[index + 1]] + closing)
        cells = tuple(slice(*token.span("number")) for token in group)
        runs.append(_RunLayout(before, cells, after, depth, wording_of(label)))
    return tuple(runs)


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
    if len(cells) > 1 and [cell.lower() for cell in cells] == list("abcdef"[: len(cells)]):
        return []  # the titles of columns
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
    if _NAME_OF_NUMBER.search(line, max(start - 8, 0), start):
        return True
    assigned = line[max(start - 8, 0) : start].rstrip().endswith((":", "=", "["))
    return not assigned and line[end - 1] != "%" and bool(re.match(r" [a-zA-Z]| \([^()]*\)[:=]", line[end : end + 60]))
