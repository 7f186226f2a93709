"""Gives every column a role from what its values show, and a question where they leave its meaning in doubt."""

import re
from collections import defaultdict
from itertools import pairwise

import numpy as np
import polars as pl

from apps.common.engine.errors import InputError
from apps.common.engine.messages import gettext_noop as _
from apps.common.engine.messages import words
from apps.imports.engine import column_names as hints
from apps.imports.engine.cells import TIME_KINDS, Kind, kind_of, parse_numbers
from apps.imports.engine.choices import Choices, ColumnRole, Question
from apps.imports.engine.header import UNIT_CELL, Column
from apps.imports.engine.layout import group_times
from apps.imports.engine.quality_columns import PROCESS_STATE, holds_opc_da, is_quality
from apps.imports.engine.time_columns import find_time_roles
from apps.readings.engine.quality import code_of, good_values, is_good

SENSOR, VALUE, QUALITY, IGNORED = ColumnRole.SENSOR, ColumnRole.VALUE, ColumnRole.QUALITY, ColumnRole.IGNORED
MEANINGS = {
    SENSOR: _("it names the sensor"),
    VALUE: _("it is a sensor's readings"),
    QUALITY: _("it says which readings are good"),
    IGNORED: _("it does not matter"),
    ColumnRole.HOUR: _("it is the hour"),
    ColumnRole.MINUTE: _("it is the minute"),
    ColumnRole.SECOND: _("it is the second"),
    ColumnRole.MILLISECOND: _("it is the millisecond"),
    ColumnRole.CLOCK: _("it is the time of day"),
}
_SWITCH = re.compile("on|off|true|false|yes|no|open|closed", re.IGNORECASE)
_FILLER = re.compile(r"-?0([.,]0*)?|-?9{3,}([.,][09]*)?|-3276[78]")  # what loggers write where they have no value
_MOST_CODES = 8  # a column of whole numbers with more than these is no flag


class RoleFinder:
    """`roles` has every column, in file order. `doubts` has a Question for those whose role is only a guess.
    `steady` columns say nothing in the sample, but would matter if they changed further down."""

    def __init__(
        self, source: str, choices: Choices, computing: bool, sensors: hints.NameIndex, columns: list[Column]
    ) -> None:
        self._source, self._columns, self._computing, self._sensors = source, columns, computing, sensors
        self.doubts: dict[Column, Question] = {}
        self.steady: list[Column] = []
        self.given = {self._column(name): ColumnRole(role) for name, role in choices.role.items()}
        self.roles, unsure = find_time_roles(columns, self.given)
        for column, role in unsure.items():
            self._ask(column, self.roles.get(column, VALUE), role, ColumnRole.CLOCK, VALUE)
        for column in self._open:
            # pandas and R write row numbers under no name.
            if column.kind in TIME_KINDS or (column.index == 0 and self._is_row_number(column)):
                self.roles[column] = IGNORED
            elif column.kind == Kind.TEXT:
                # A sensor may give words for most of the time, but a name is seldom a number with decimals.
                found = [cell for cell in set(column.filled) if kind_of(cell) == Kind.NUMBER]
                if None in map(code_of, found) or (found and not self._numbers):
                    self.roles[column] = VALUE
        times = group_times(self.roles)
        parts = [part.sample for part in times[0].parts.values()] if len(times) == 1 else []
        self._moments = [tuple(map(int, re.findall(r"[0-9]+", " ".join(row)))) for row in zip(*parts, strict=True)]
        self._has_value = any(column.headed(hints.VALUE) for column in columns)
        self._find_qualities()
        if self._moments:
            self._find_names()
        self._find_qualities()  # again, since more is a quality in a long file
        self._find_chosen_quality(good_values(choices.good_quality))
        numbers = self._numbers
        for column in self._open:
            self.roles[column] = self._last_role(column, [each for each in numbers if each is not column])
        self.roles = {column: self.roles[column] for column in columns}

    def _column(self, name: str) -> Column:
        if (place := re.fullmatch(r"column (\d+)", name)) and 0 < int(place[1]) <= len(self._columns):
            return self._columns[int(place[1]) - 1]
        names = hints.NameIndex(column.name for column in self._columns).matches(name)
        if len(names) != 1:
            listed = ", ".join(column.name for column in self._columns[:30])
            problem = (
                "several columns have that name: say 'column 3'" if names else f"the columns are {listed}"
            )  # English
            raise InputError(f"{self._source}: --role {name!r}: {problem}")
        return next(column for column in self._columns if column.name == names[0])

    def _is_row_number(self, column: Column) -> bool:
        return not column.named and column.kind != Kind.TEXT and any(each.named for each in self._columns)

    @property
    def _open(self) -> list[Column]:
        return [column for column in self._columns if column not in self.roles]

    @property
    def _numbers(self) -> list[Column]:
        return [each for each in self._columns if each.kind == Kind.NUMBER and self.roles.get(each, VALUE) == VALUE]

    def _having(self, role: ColumnRole) -> list[Column]:
        return [column for column, its_role in self.roles.items() if its_role == role]

    def _ask(self, column: Column, meanwhile: ColumnRole, *roles: ColumnRole) -> None:
        unique = [each.name for each in self._columns].count(column.name) == 1
        name = column.name if unique else f"column {column.index + 1}"  # English
        examples = ", ".join(repr(cell[:30]) for cell in list(dict.fromkeys(column.filled))[:3])
        doubt = words(
            "{title}, with {examples}, may change what the readings mean", title=column.title, examples=examples
        )
        answers = {f"{name}={role}": MEANINGS[role] for role in roles}
        self.roles[column], self.doubts[column] = meanwhile, Question(self._source, doubt, "role", answers)

    def _find_qualities(self) -> None:
        numbers, long = self._numbers, bool(self._having(SENSOR))
        found = [each for each in self._open if is_quality(each, [own for own in numbers if own is not each], long)]
        self.roles |= dict.fromkeys(found, QUALITY)
        if long and any(map(holds_opc_da, self._having(QUALITY))):  # a historian's own codes say no more than OPC's
            found = [each for each in self._having(QUALITY) if each.kind == Kind.NUMBER and not holds_opc_da(each)]
            self.roles |= dict.fromkeys(found if len(numbers) <= len(found) + 2 else (), IGNORED)

    def _find_chosen_quality(self, good: tuple[str, ...]) -> None:
        """Good codes were given, so some column must hold them."""

        def holds(column: Column) -> bool:
            return any(is_good(cell, good) for cell in set(column.filled))

        if not good or any(map(holds, self._having(QUALITY))):
            return
        undecided = [each for each in self._columns if each in self.doubts or each not in self.roles]
        coded = [each for each in undecided if each.kind == Kind.TEXT or None not in each.codes]
        coded = [each for each in coded if self._numbers != [each]]
        holders = [each for each in coded if holds(each) and not each.headed(hints.VALUE)]
        if len(holders) == 1:
            self.roles[holders[0]] = QUALITY
            self.doubts.pop(holders[0], None)
        elif holders:
            self._ask(holders[-1], IGNORED, QUALITY, VALUE, IGNORED)
        elif not self._having(QUALITY):
            doubt = words("no column is known to give a quality such as {good}", good=repr(good[0]))
            otherwise = "or leave out --good-quality"  # English
            self.doubts[self._columns[-1]] = Question(self._source, doubt, "role", {}, otherwise)

    def _find_names(self) -> None:
        """The fewest columns that tell the sensors apart."""
        last = self._numbers[-1].index if self._numbers else len(self._columns)
        words = [each for each in self._open if each.kind == Kind.TEXT]
        whole = [each for each in self._open if _is_whole(each) and not each.headed(hints.VALUE)]
        # Only beside a column called "value" does a heading such as "Channel" make numbers a name.
        hint = f"{hints.SENSOR}|{hints.MAYBE_SENSOR}" if self._has_value else hints.SENSOR
        headed = [each for each in (*words, *(whole if self._has_value else ())) if each.headed(hint)]
        headed.sort(key=lambda each: not each.headed(hints.SENSOR))
        words = [each for each in words if len(each.filled) > len(each.sample) / 2 and not each.headed(hints.REMARK)]
        words.sort(key=lambda each: (each.index > last, _is_unique(each), -len(set(each.filled))))
        for column in dict.fromkeys([*headed, *words]):
            first = not self._having(SENSOR)
            named = (column in headed or column.headed(hints.EQUIPMENT)) and self._varies(column)
            loose = first and column.index < last and len(self._numbers) == 1
            turns = self._takes_turns(column, 1 / 3 if loose else 0.9) and not _marks_fillers(column, self._numbers)
            if (first and column in headed) or named or turns or self._separates(column):
                self.roles[column] = SENSOR
        for column in whole:
            if (
                column not in self.roles
                and self._numbers != [column]
                and self._varies(column)
                and not _is_unique(column)
            ):
                self._judge_numbers_as_names(column)
        if not self._having(SENSOR) and (self._has_value or not any(column.named for column in self._columns)):
            before = [each for each in self._open if each in words and each.index < last and all(each.sample)]
            self.roles |= dict.fromkeys(before[:1], SENSOR)

    def _judge_numbers_as_names(self, column: Column) -> None:
        if column.headed(f"{hints.SENSOR}|{hints.EQUIPMENT}") and (self._separates(column) or not self._computing):
            self.roles[column] = SENSOR
        elif not self._computing and (self._separates(column, fully=True) or self._interleaves(column)):
            if self._has_value and not self._having(SENSOR):
                self.roles[column] = SENSOR
            else:
                self._ask(column, VALUE, SENSOR, VALUE, ColumnRole.MILLISECOND, IGNORED)

    def _takes_turns(self, column: Column, share: float) -> bool:
        """It changes from this share of the rows to the next, and keeps to a few cells."""
        changes = [a != b for rows in self._series(column) for (_early, a), (_late, b) in pairwise(rows)]
        return sum(changes) > max(1, len(changes) * share) and len(set(column.sample)) <= len(column.sample) / 2

    def _interleaves(self, column: Column) -> bool:
        """Its numbers take turns: strictly and before the values, or so that a value is smooth only when split."""
        if len(column.sample) < 5 or not self._takes_turns(column, 0.9):
            return False
        count, first = len(set(column.sample)), column is self._numbers[0]
        for other in (each for each in self._numbers if not _is_whole(each)):
            values = parse_numbers(pl.Series(other.sample), decimal_mark=lambda: ".")
            split = values[np.argsort(column.sample, kind="stable")]
            mixed_step, split_step = (np.median(np.nan_to_num(np.abs(np.diff(each)))) for each in (values, split))
            if mixed_step > 3 * split_step or (first and column.sample[count:] == column.sample[:-count]):
                return True
        return False

    def _series(self, column: Column) -> list[list[tuple[tuple[int, ...], str]]]:
        """The time and the column's cell of each row, for each sensor that is named so far."""
        series, names = defaultdict(list), [name.sample for name in self._having(SENSOR)]
        for cell, moment, *name in zip(column.sample, self._moments or [()] * len(column.sample), *names, strict=True):
            series[tuple(name)].append((moment, cell))
        return list(series.values())

    def _varies(self, column: Column) -> bool:
        return any(len({cell for _moment, cell in rows if cell}) > 1 for rows in self._series(column))

    def _separates(self, column: Column, fully: bool = False) -> bool:
        """It tells apart rows of the same time, or the time starts again where it changes."""
        series = self._series(column)
        moments, pairs = (sum(len({row[:width] for row in rows}) for rows in series) for width in (1, 2))
        # A whole-numbered signal tells rows of one second apart too, but has more values than a second has rows.
        few = len(set(column.sample)) <= 1.5 * pairs / moments
        if pairs > 1.2 * moments and (not fully or (few and pairs == len(column.sample))):
            return True
        steps = [
            (a == b, (late > early) - (late < early)) for rows in series for (early, a), (late, b) in pairwise(rows)
        ]
        onward = sum(step for same, step in steps if same)
        across = [step * onward < 0 for same, step in steps if not same]
        return any(across) and sum(across) >= len(across) / 2

    def _last_role(self, column: Column, numbers: list[Column]) -> ColumnRole:
        """For a column that is no time, and not known to be a name or a quality. `numbers` are the other values."""
        long, words = bool(self._having(SENSOR)), column.kind == Kind.TEXT
        if column.headed(hints.REMARK) and column.kind != Kind.NUMBER:
            return IGNORED
        is_sensor = not (words or long) and self._sensors.matches(column.name)
        if is_sensor or column.headed(hints.VALUE) or not (column.filled or long):
            return VALUE
        role = IGNORED if words or not column.filled or (long and self._has_value) else VALUE
        codes = column.codes
        if not numbers or not (words or (codes and None not in codes and len(codes) <= _MOST_CODES)):
            return role
        maybe_quality = is_quality(column, numbers, long) is None or (not words and _may_be_quality(column, numbers))
        if not self._varies(column) and (all(column.sample) or not words or not _marks_fillers(column, numbers)):
            if role == IGNORED or (not self._computing and (maybe_quality or len(numbers) == 1)):
                self.steady.append(column)
            is_unit = column.headed(hints.UNIT) or (long and column.mostly(UNIT_CELL))
            return ColumnRole.UNIT if words and is_unit else role
        if words and (maybe_quality or _marks_fillers(column, numbers)):
            self._ask(column, role, QUALITY, SENSOR, IGNORED)
        elif words and not self._is_remark(column, numbers, long):
            self._ask(column, role, SENSOR, QUALITY, IGNORED)
        elif not (words or self._computing) and (maybe_quality or (role == IGNORED and _repeats(column))):
            self._ask(column, role, QUALITY, SENSOR, VALUE, IGNORED)
        return role

    def _is_remark(self, column: Column, numbers: list[Column], long: bool) -> bool:
        """Words that are mostly blank, hardly ever the same, or the state of a machine."""
        cells = set(column.filled)
        if len(column.filled) <= len(column.sample) / 2 or (_is_unique(column) and (long or len(numbers) > 1)):
            return True
        is_state = all(_SWITCH.fullmatch(cell) or PROCESS_STATE.fullmatch(cell) for cell in cells)
        is_text = len(cells) > _MOST_CODES and column.index > numbers[0].index
        return not long and (is_state or is_text or (self._computing and len(numbers) > 1))


def _may_be_quality(column: Column, numbers: list[Column]) -> bool:
    """Whether its codes may judge the other `numbers`: it is the row's only such column, or each value has one.

    Among several switches and gates, or in a file of three rows, one is in doubt only if it marks fillers.
    """
    measured = [each for each in numbers if not _holds_codes(each)]
    if not measured or not _holds_codes(column):
        return False
    before = [each for each in measured if each.index < column.index][-1:]
    stands_out = len(column.filled) > 3 and 1 + len(numbers) - len(measured) in (1, len(measured))
    return stands_out or _marks_fillers(column, measured) or _marks_fillers(column, before)


def _holds_codes(column: Column) -> bool:
    """Flags, or a few whole numbers of which one is the usual, under a heading that names no signal."""
    codes = column.codes
    if None in codes or not 0 < len(codes) <= _MOST_CODES or column.unit or column.headed(hints.SIGNAL):
        return False
    if codes.keys() <= {-1, 0, 1, 2, 3}:
        return len(codes) < len(column.filled)
    # A coarse measurement that hardly moves passes through neighbouring numbers.
    is_scale = len(codes) > 1 and all(code + 1 in codes or code - 1 in codes for code in codes if code)
    return max(codes.values()) > len(column.filled) / 2 and not is_scale


def _repeats(column: Column) -> bool:
    """Numbers beside a long file's value mean something, unless they only count."""
    return len(set(column.filled)) <= len(column.filled) * 2 / 3 and not column.headed("min.*|max.*|.*count")


def _is_whole(column: Column) -> bool:
    return column.kind == Kind.NUMBER and all(re.fullmatch(r"-?[0-9]+", cell) for cell in column.filled)


def _is_unique(column: Column) -> bool:
    return len(set(column.filled)) == len(column.filled)


def _marks_fillers(column: Column, numbers: list[Column]) -> bool:
    """One of its cells appears in just the rows whose values are all 0, or another filler."""
    if column.headed(hints.SIGNAL) or column.mostly(PROCESS_STATE):
        return False  # a stopped belt's speed is a true zero
    fillers = [all(map(_FILLER.fullmatch, row)) for row in zip(*(each.sample for each in numbers), strict=True)]
    marks = [
        {cell for cell, filler in zip(column.sample, fillers, strict=False) if filler == wanted} for wanted in (1, 0)
    ]
    return bool(marks[0] - marks[1]) and bool(marks[1])
