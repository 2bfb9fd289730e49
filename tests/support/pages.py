"""Read the HTML of a report as a tree."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        if tag == "meta":
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def parsed(html):
    parser = _Parser()
    parser.feed(html[html.index("<html") :].rstrip())
    return parser.builder.close()


def read_page(path):
    return parsed(path.read_bytes().decode("utf-8"))


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def having(element, name):
    """The descendants of this class."""
    return [each for each in element.iter() if name in each.get("class", "").split()]


def section(page, title):
    (found,) = (each for each in page.iter("section") if text_of(each.find("h2")) == title)
    return found


def tooltips(element):
    return [text_of(each) for each in element.iter("title")]
