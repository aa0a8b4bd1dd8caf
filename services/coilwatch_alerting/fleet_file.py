"""The optional fleet file: a CSV that gives assets their names, sites, ratings and overrides."""

import re
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from pydantic import Field, ValidationError, ValidationInfo, field_validator

from coilwatch.baseline.commissioning import DAY_S, FEWEST_OBSERVATIONS
from coilwatch.errors import BadInputError
from coilwatch.files.sheet import read_sheet
from coilwatch.schema.alarms import Nameplate
from coilwatch.signals.captures import MAX_NAME_LENGTH
from coilwatch_alerting.rules.limits import IndicatorLimit
from coilwatch_alerting.rules.policy import Fleet, Policy

_DECIMALS = (
    "rating_kva",
    "cadence_s",
    "commissioning_days",
    "rated_current_a",
    "rated_voltage_v",
    "relay_alarm_c",
    "relay_trip_c",
)
_SENSITIVITIES = {"low": 0.75, "normal": 1.0, "medium": 1.0, "high": 1.25}
_LIMIT = r"([^<>;]++)([<>])=?\s*+([-+]?\d++(?:[.,]\d++)?+(?:[eE][-+]?\d++)?+)(?:[\s;,]++|$)"


class _Row(Nameplate, allow_inf_nan=False):
    asset: str = Field(max_length=MAX_NAME_LENGTH)
    rating_kva: float | None = Field(None, gt=0)
    cadence_s: float | None = Field(None, gt=0)
    commissioning_days: float | None = Field(None, ge=0)
    commissioning_votes: int | None = Field(None, ge=FEWEST_OBSERVATIONS)
    votes_to_raise: int | None = Field(None, ge=1, le=50)
    votes_to_clear: int | None = Field(None, ge=1)
    rated_current_a: float | None = Field(None, gt=0)
    rated_voltage_v: float | None = Field(None, gt=0)
    relay_alarm_c: float | None = Field(None, ge=50, le=250)
    relay_trip_c: float | None = Field(None, ge=50, le=250)
    installed: int | None = Field(None, ge=1900, le=2200)
    sensitivity: float = Field(1.0, ge=0.25, le=4)
    limits: tuple[IndicatorLimit, ...] = ()

    @field_validator("criticality", mode="before")
    @classmethod
    def _in_lower_case(cls, cell: str) -> str:
        return cell.lower()

    @field_validator("sensitivity", mode="before")
    @classmethod
    def _as_word_or_number(cls, cell: str) -> float | str:
        return _SENSITIVITIES.get(cell.lower()) or _number(cell)

    @field_validator("relay_trip_c")
    @classmethod
    def _above_the_alarm(cls, trip_c: float, info: ValidationInfo) -> float:
        if trip_c < (info.data.get("relay_alarm_c") or 0):
            raise ValueError("it is below relay_alarm_c")
        return trip_c

    @field_validator("limits", mode="before")
    @classmethod
    def _as_limits(cls, cell: str) -> list[IndicatorLimit]:
        if not re.fullmatch(f"(?:{_LIMIT})+", cell):
            raise ValueError("write each as `indicator > number` or `indicator < number`")
        return [
            IndicatorLimit(pattern.strip(), sign == ">", float(_number(value)))
            for pattern, sign, value in re.findall(_LIMIT, cell)
        ]

    @field_validator("insulation_class", mode="before")
    @classmethod
    def _in_any_case(cls, cell: str) -> str:
        return cell.upper().removeprefix("CLASS").strip()

    @field_validator(*_DECIMALS, mode="before")
    @classmethod
    def _with_either_decimal_mark(cls, cell: str) -> str:
        return _number(cell)


def _number(cell: str) -> str:
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        raise ValueError("its mark could stand for thousands or for decimals; leave it out")
    return "".join(cell.split()).replace(",", ".")


def read_fleet(path: Path, default: Policy) -> Fleet:
    listed: dict[str, Policy] = {}
    lines: dict[str, int] = {}
    sites: dict[str, str] = {}
    optional = tuple(column for column in _Row.model_fields if column != "asset")
    for line, cells in read_sheet(path, ("asset",), optional, others=False):
        if site := cells.get("site"):  # `North` and `NORTH.` are one; the first spelling stands
            cells["site"] = sites.setdefault(normalize("NFKC", site).casefold().rstrip("."), site)
        try:
            row = _Row.model_validate(cells)
        except ValidationError as error:
            first = error.errors()[0]
            column, cause = first["loc"][0], first["msg"].removeprefix("Value error, ")
            raise BadInputError(
                f"{path}, row {line}: {column} is {first['input']!r}: {cause}"
            ) from error
        if lines.setdefault(row.asset, line) != line:
            raise BadInputError(f"{path}, row {line}: {row.asset} is in row {lines[row.asset]} too")
        listed[row.asset] = _policy(row, default)
    return Fleet(default, listed)


def _policy(row: _Row, default: Policy) -> Policy:
    rule, commissioning = default.rule, default.commissioning
    if row.votes_to_raise:
        rule = replace(rule, needed=row.votes_to_raise, last=2 * row.votes_to_raise - 1)
    if row.votes_to_clear:
        rule = replace(rule, calm=row.votes_to_clear)
    if row.commissioning_days is not None:
        commissioning = replace(commissioning, duration_s=row.commissioning_days * DAY_S)
    if row.commissioning_votes:
        commissioning = replace(commissioning, observations=row.commissioning_votes)
    nameplate = Nameplate(**row.model_dump(include=set(Nameplate.model_fields), exclude_unset=True))
    return Policy(rule, commissioning, nameplate, row.cadence_s, row.sensitivity, row.limits)
