"""Sets keys in a TOML file, and leaves every other line as it is.

No library does that on the Python of every supported host.
"""

import json
import re

PART = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([\w-]+))\s*(?:\.|$)""")
HEADER = re.compile(r"\s*\[\[?(.+?)\]\]?\s*(#.*)?$")
ASSIGNMENT = re.compile(r"""\s*((?:"[^"]*"|'[^']*'|[\w. -])+?)\s*=(.*)$""", re.S)
STRING_OR_COMMENT = re.compile(r'''"(?:[^"\\]|\\.)*"|'[^']*'|#.*''')


def parse_key(text):
    return tuple("".join(groups) for groups in PART.findall(text))


def format_key(path):
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else json.dumps(part) for part in path)


def is_complete(value):
    bare = STRING_OR_COMMENT.sub("", value)
    return bare.count("[") <= bare.count("]")


def flatten(path, settings):
    """Yields the path and the value of each key of a nested mapping."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flatten(path + (key,), value)
        else:
            yield path + (key,), value


class Document:
    def __init__(self, text):
        self.lines = text.splitlines()

    def __str__(self):
        return "\n".join(self.lines) + "\n"

    def entries(self):
        """Yields each table and key as its path, its first line, the line after its last, and its value or None."""
        table = ()
        start = 0
        while start < len(self.lines):
            end = start + 1
            header = HEADER.match(self.lines[start])
            assignment = ASSIGNMENT.match(self.lines[start])
            if header:
                table = parse_key(header.group(1))
                yield table, start, end, None
            elif assignment:
                value = assignment.group(2)
                while not is_complete(value) and end < len(self.lines):
                    value += "\n" + self.lines[end]
                    end += 1
                yield table + parse_key(assignment.group(1)), start, end, value.strip()
            start = end

    def get(self, path):
        """Returns a key's value as it is written, or None."""
        return next((value for found, _, _, value in self.entries() if found == path), None)

    def strings(self, path):
        """Returns the strings in a key's value."""
        return [token[1:-1] for token in STRING_OR_COMMENT.findall(self.get(path) or "") if not token.startswith("#")]

    def has_below(self, path):
        return any(len(found) > len(path) and found[: len(path)] == path for found, _, _, _ in self.entries())

    def set(self, path, value):
        text = json.dumps(value)
        position = None if len(path) > 1 else 0
        for found, start, end, old in self.entries():
            if found == path and old is not None:
                if old != text:
                    self.lines[start:end] = [self.lines[start].partition("=")[0] + "= " + text]
                return
            if found == path[:-1] and old is None:
                position = end
        if position is None:
            self.lines += ["", "[%s]" % format_key(path[:-1])]
            position = len(self.lines)
        self.lines.insert(position, "%s%s = %s" % ("  " if len(path) > 1 else "", format_key(path[-1:]), text))
