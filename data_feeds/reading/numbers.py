"""Numbers in any spelling. The decimal mark is settled for a whole column, never cell by cell."""

import math
import re
import unicodedata
from collections.abc import Iterable

UNITS = {
    "": 0, "%": -2, "k": 3, "千": 3, "tsd": 3, "万": 4, "萬": 4, "m": 6, "mn": 6, "mio": 6, "mln": 6, "百万": 6,
    "千万": 7, "亿": 8, "億": 8, "b": 9, "bn": 9, "mrd": 9, "md": 9, "t": 12, "万亿": 12,
}  # fmt: skip
MISSING = {
    "", "null", "none", "nan", "nat", "na", "n/a", "n.a.", "n.a", "<na>", "nd", "n/d", "k.a.", "nil", "\\n", ".", "?",
    "-", "--", "---", "—", "——", "–", "/", "无", "空", "停牌", "休市", "#n/a", "#n/a n/a", "#na", "#nv", "#value!",
    "#div/0!", "#ref!", "#num!",
}  # fmt: skip

_CURRENCY = r"(?:(?:US|HK|R|A|C|NT)?\$|[€£¥₹₩]|USD|EUR|GBP|GBX|CNY|RMB|HKD|JPY|CHF|元/吨|元|股|手|吨|点)?"
_NUMBER = re.compile(
    rf"(?P<bracket>\()?{_CURRENCY} ?(?P<sign>[-+−–])? ?{_CURRENCY} ?(?P<digits>\d[\d.,'’ ]*?|\.\d+)"
    rf"(?:e(?P<power>[-+]?\d{{1,3}}))? ?(?P<unit>{'|'.join(filter(None, UNITS))})?(?(unit)\.?) ?{_CURRENCY}"
    r"(?(bracket)\)|(?P<minus>-)?)",
    re.IGNORECASE,
)
_OTHER = {".": ",", ",": "."}
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{2,3}})*[{other}'’ ]\d{{3}})(?:[{mark}](\d*))?")
    for mark, other in _OTHER.items()
}
# What a thousands separator never does: stand before other than three digits, after 0 or four digits, or last of two.
_PROOF = {
    mark: re.compile(
        rf"\d[{mark}](?:\d\d?(?![\d.,])|\d{{4}})|(?:(?<![\d.,])0|\d{{4}}|[{other}'’ ]\d{{3}})[{mark}]\d"
        rf"|[{other}]\d{{2,3}}[{other}]\d{{3}}(?!\d)"
    )
    for mark, other in _OTHER.items()
}


def is_missing(cell: object) -> bool:
    return cell.lower() in MISSING if isinstance(cell, str) else cell is None or cell != cell


def is_number(cell: object) -> bool:
    return (isinstance(cell, int | float) and cell == cell) or (isinstance(cell, str) and _match(cell) is not None)


def _match(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", text)) if len(text) < 50 else None


def proven_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark that these cells prove, if any."""
    text = "\n".join(cell for cell in cells if isinstance(cell, str))
    proofs = {mark: len(proof.findall(text)) for mark, proof in _PROOF.items()}
    return max(proofs, key=proofs.__getitem__) if any(proofs.values()) else None


def to_number(cell: object, mark: str) -> float | None:
    """The value of a cell: NaN where it is empty, None where it is not a finite number."""
    if not isinstance(cell, str):
        if is_missing(cell):
            return math.nan
        return float(cell) if isinstance(cell, int | float) and math.isfinite(cell) else None
    if mark == "." and len(cell) < 50 and cell.replace(".", "", 1).isdecimal():
        return float(cell)
    if is_missing(cell):
        return math.nan
    match = _match(cell)
    digits = match and _DIGITS[mark].fullmatch(match["digits"])
    if not (match and digits):
        return None
    whole = "".join(filter(str.isdecimal, digits[1])) or "0"
    power = int(match["power"] or 0) + UNITS[(match["unit"] or "").casefold()]
    value = float(f"{whole}.{digits[2] or 0}e{power}")
    negative = match["bracket"] or match["minus"] or match["sign"] not in (None, "+")
    return (-value if negative else value) if math.isfinite(value) else None
