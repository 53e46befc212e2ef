"""Sentences and labels in every language, from the one table in `texts.toml`."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, reduce
from importlib.resources import files
from typing import Any, Literal, Self

Language = Literal["en", "zh"]

_COUNTED = re.compile(r"(\{(\w+)\}[ a-z]+)\(s\)")  # "{count} row(s)"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@cache
def table() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("texts.toml").read_text(encoding="utf-8"))


def say(key: str, lang: Language = "en", /, **values: Any) -> str:
    section, name = key.split(".")
    english, chinese = table()[section][name]
    template = chinese if lang == "zh" else _COUNTED.sub(lambda m: m[1] if values[m[2]] == 1 else m[1] + "s", english)
    return template.format(**{field: translated(value, lang) for field, value in values.items()})


class Text(str):
    """An English string that remembers its key and values, so that it can be said again in Chinese."""

    key: str
    values: dict[str, Any]

    def __new__(cls, key: str, /, **values: Any) -> Self:
        text = super().__new__(cls, say(key, **values))
        text.key, text.values = key, values
        return text

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.key,), self.values


def translated(value: Any, lang: Language) -> Any:
    return say(value.key, lang, **value.values) if isinstance(value, Text) else value


def joined(parts: Iterable[str]) -> str:
    """With commas."""
    return reduce(lambda one, other: Text("name.joined", one=one, other=other), parts)


def printable(text: object) -> str:
    """With the codes that would steer a terminal spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def pack(note: str) -> dict[str, Any]:
    """A note as JSON. The English stands beside the key, for a release that no longer has that key."""
    return {"text": str(note)} | ({"key": note.key, "values": _packed(note.values)} if isinstance(note, Text) else {})


def _packed(values: dict[str, Any]) -> dict[str, Any]:
    return {name: pack(one) if isinstance(one, Text) else one for name, one in values.items()}


def unpack(stored: dict[str, Any]) -> str:
    try:
        values = {name: unpack(one) if isinstance(one, dict) else one for name, one in stored["values"].items()}
        return Text(stored["key"], **values)
    except KeyError:
        return str(stored["text"])


def gathered(notes: list[list[str]]) -> list[str]:
    """From each instrument's notes, the first of each kind, with how many others have one like it."""
    kinds: dict[str, list[str]] = {}
    for own in notes:
        for kind, note in {getattr(note, "key", note): note for note in own}.items():
            kinds.setdefault(kind, []).append(note)
    return [
        Text("note.and_others", note=first, count=len(others)) if others else first for first, *others in kinds.values()
    ]
