"""Remove what terminals, serial monitors and loggers add to the lines that firmware prints."""

import re

_NOISE = re.compile(
    r"""(?:\x1b|\u241b|\^\[|\\033|\\x1b)\[[0-9;?]{0,20}[A-Za-z]
      | [\x00-\x08\x0e-\x1f\x7f]
      | -{2,3}Type\ <(?:RET|return)>\ [^\n-]{0,80}-{2,3}c?\n?""",
    re.VERBOSE,
)
_NOISE_BEGINNINGS = (*map(chr, [*range(9), *range(14, 32), 127]), "\u241b", "^[", "\\", "--Type")
_PREFIX = re.compile(
    r"""(?:[ \t\ufffd]*+(?:
        [\[(]?\ ?(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[ T_]|[A-Z][a-z]{2}\ (?:[A-Z][a-z]{2}\ )?[ \d]?\d\ )?
          \d{1,2}:\d\d:\d\d(?![:-][0-9a-fA-F]{2}\b)(?:[.:]\d{1,9}(?:,\d{3}(?=\]))?|,\d{3}(?=[\] ]))?
          (?:Z|[-+]\d\d:\d\d|\ [AP]M)?(?:\ \d{4}(?=\]))?[\])]?(?:\ ?-?>|\ -\ |\ \|\ |:)?     # clock time
      | \[\ *\d+\.\d+(?:\ \d+\.\d+)?\ ?s?\](?=\ *[\w-])                                      # uptime
      | [EWIDV]\ \([\d:.]+\)                                                                 # ESP-IDF
      | <(?:err|wrn|inf|dbg|info|debug)> | \[(?:INFO|DEBUG|WARN|info|debug|I|D)\ ?\]:?       # level
      | \d\d?>                                                                               # RTT terminal
    ))+""",
    re.VERBOSE,
)


def printed_lines(text: str) -> list[str]:
    """The lines of a capture without colours, pager prompts, time stamps and log levels."""
    if any(beginning in text for beginning in _NOISE_BEGINNINGS):
        text = _NOISE.sub("", text)
    lines = text.replace("\u2212", "-").split("\n")
    return [line[prefix.end() :] if (prefix := _PREFIX.match(line)) else line for line in lines]


def heading_above(lines: list[str], index: int) -> str:
    """The nearest of the three lines above ``index`` that is not blank."""
    return next((line.strip()[:200] for line in reversed(lines[max(index - 3, 0) : index]) if line.strip()), "")
