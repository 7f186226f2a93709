"""Quality columns: which they are, which values each one judges, and which of its codes mean a good reading."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from apps.common.engine.messages import words
from apps.imports.engine.cells import Kind, kind_of
from apps.imports.engine.choices import Question
from apps.imports.engine.column_names import slug, split_unit
from apps.imports.engine.header import Column
from apps.readings.engine.quality import OPC_DA, OPC_UA, code_of, good_values, is_good, is_opc_da, word_is_good

_VALID = "validity|(?:is)?valid|(?:is)?good|gültig|достоверность|有效"
_INVERTED = "questionable"
# What stands before these may be the name of the value that they judge.
_QUALITY = re.compile(
    rf"(.*?)(?:qual(?:ity(?:code|detail)?|ität|ité|ità|idade)?|calidad|kwaliteit|jakość|качество"
    rf"|kalite|质量|品質|품질|integrity|confidence|{_VALID}|{_INVERTED})\d*"
)
_STATUS = re.compile(r"(.*?)(?:status(?:code)?|estado|statut|état|статус|状态|sts|flags?|qc|(?<![a-z])q)\d*")
_BOOLEAN = re.compile("true|false|yes|no|[a-z]", re.IGNORECASE)
# A status of "High" or "Alarm" marks the very readings that matter most.
PROCESS_STATE = re.compile(r"normal|(hi(gh)?|low?)[ _-]?(hi(gh)?|low?)?|.*(alarm|warn).*|run.*|stop.*|idle", re.I)
_PLAIN_GOOD = {128, 192}  # by these a column is known to hold OPC DA's codes
_UA_NOT_GOOD = 2**30


def _prefix(column: Column, pattern: re.Pattern[str]) -> str | None:
    match = pattern.fullmatch(re.sub(r"[\W_]+(?!q$)", "", column.name.casefold()))
    return re.sub("^(data|opc|tag|value)$", "", slug(match[1])) if match else None


def _owner(quality: Column, values: list[Column]) -> Column | None:
    prefix = _prefix(quality, _QUALITY) or _prefix(quality, _STATUS)
    owners = (each for each in values if slug(split_unit(each.name)[0]).removesuffix("value") == prefix)
    return next(owners, None) if prefix else None


def is_quality(column: Column, values: list[Column], long: bool) -> bool | None:
    """None where it may be. `values` are the other columns of numbers."""
    cells, named = set(column.filled), _prefix(column, _QUALITY) is not None
    prefix = _prefix(column, _QUALITY if named else _STATUS)
    # "Motor status" and "ore quality" may be signals of their own.
    headed = prefix is not None and (long or not prefix or _owner(column, values) is not None)
    if not cells:
        return headed
    codes = [code for code in column.codes.elements() if code is not None]
    if not codes and not any(kind_of(cell) == Kind.NUMBER for cell in cells):
        verdicts = {word_is_good(cell) for cell in cells if prefix is not None or not _BOOLEAN.fullmatch(cell)}
        if (named and (headed or True in verdicts)) or (headed and verdicts - {None}):
            return True
        plain = long or len(values) == 1 or any(cell.lower().startswith("good") for cell in cells)
        return True if plain and True in verdicts and None not in verdicts else None if False in verdicts else False
    worded = sum(word_is_good(cell) is not None for cell in column.filled) if headed else 0
    if not codes or len(codes) + worded < len(column.filled) * 0.9 or (column.unit and not named) or not values:
        return False
    # Limit bits are rare, and a measurement's numbers would have them three times in four.
    standard = [code for code in codes if code in (1, 2, 3) or (code % 4 == 0 and (is_opc_da(code) or code > 255))]
    opc = len(standard) > len(codes) / 2 and bool(_PLAIN_GOOD & set(codes))
    if headed:
        opc_ua = any(code >= _UA_NOT_GOOD for code in standard)
        return True if long or opc or opc_ua or (named and len(standard) + worded > len(column.filled) / 2) else None
    # Under any other heading the good code must be the usual one, since a feed may be 192 t/h now and then.
    usual = Counter(codes).most_common(1)[0][0]
    opc_ua = usual == 0 and standard == codes and min(filter(None, codes), default=0) >= _UA_NOT_GOOD
    if column.index < values[0].index or len(set(codes)) > 8 or not (usual in _PLAIN_GOOD or opc_ua):
        return False
    return True if (named or long or not column.named) and (opc_ua or all(map(is_opc_da, codes))) else None


def values_of(qualities: list[Column], values: list[Column]) -> Iterator[tuple[Column, Column]]:
    """Pairs each quality with what it judges: the value that it is named after, the whole row, or the one before."""
    places = [quality.index for quality in qualities] or [0]
    names = {quality.name for quality in qualities}
    for_the_row = not any(places[0] < each.index < places[-1] or each.name in names for each in values)
    for quality in qualities:
        owner, left = _owner(quality, values), [each for each in values if each.index < quality.index and each.filled]
        yield from (
            (quality, own) for own in ([owner] if owner else values if for_the_row else left[-1:] or values[:1])
        )


def holds_opc_da(column: Column) -> bool:
    """Whether its first rows show it to hold OPC DA's codes."""
    return bool(_PLAIN_GOOD & set(column.codes))


def good_test(source: str, column: Column, cells: Iterable[set[str]], chosen: str) -> Callable[[str], bool]:
    """Whether a cell of the column means good. `cells` yields its distinct cells, and is read only as far as needed."""
    if column.headed(f".*{_INVERTED}"):
        return lambda cell: is_good(cell, ("0", "false", "no"))
    if chosen:
        return lambda cell: is_good(cell, good_values(chosen))
    named, words = _prefix(column, _QUALITY) is not None, {cell for cell in column.filled if code_of(cell) is None}

    def good_word(cell: str) -> bool:
        return is_good(cell) or (not named and bool(PROCESS_STATE.fullmatch(cell)))

    unknown = [word for word in words if word_is_good(word) is None and kind_of(word) == Kind.TEXT]
    if not all(map(good_word, unknown)) and not (named and any(map(is_good, words))):
        raise _question(source, column, sorted(words, key=column.filled.count, reverse=True))
    codes = ("1",) if column.headed(f".*({_VALID})") else _good_codes(source, column, cells)
    return lambda cell: good_word(cell) if code_of(cell) is None else is_good(cell, codes)


def _good_codes(source: str, column: Column, cells: Iterable[set[str]]) -> tuple[str, ...]:
    seen: set[int] = set()
    for part in cells:
        seen |= {code for code in map(code_of, part) if code is not None}
        if _PLAIN_GOOD & {code & ~0xFF03 for code in seen}:
            return (OPC_DA,)
        if not seen or any(code >= _UA_NOT_GOOD or code < 0 for code in seen):
            return (OPC_UA,)
        if len(seen) > 20:
            break
    if seen in ({0}, {1}):
        return (str(*seen),)
    raise _question(source, column, list(map(str, sorted(seen))))


def _question(source: str, column: Column, seen: list[str]) -> Question:
    answers = {code[:40]: words("{code} is good", code=repr(code[:40])) for code in seen[:6]}
    otherwise = f"if it is no quality, give --role 'column {column.index + 1}=ignored'"  # English
    return Question(
        source, words("{title} does not say which code is good", title=column.title), "good_quality", answers, otherwise
    )
