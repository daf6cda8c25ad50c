"""Written dates, in lower case, as microseconds since 1970. A time without an offset is UTC."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askless.arrays import Floats

# Arrow takes only groups that have names, or that capture nothing.
_FIELD = r"(?:\d{1,4}(?:st|nd|rd|th)?|[a-z]{3,9})"
_TIME = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r"(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<ahead>\d\d):?(?P<minutes_ahead>\d\d)?)?"
_STAMP = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<date>{_FIELD}(?:[ ,./-]{{1,2}}{_FIELD}){{2}})(?:(?:t|,? | at ){_TIME} ?{_ZONE})?$"
)
# How a date may look, and its fields. A version such as 1.2.10 is no date.
_CERTAIN = {
    r"^\d{4}[./-]\d\d?[./-]\d\d?$": "%Y %m %d",
    r"^\d\d?\. ?\d\d?\. ?\d{4}$": "%d %m %Y",
    r"^\d\d\.\d\d\.\d\d$": "%d %m %y",
    r"^\d.*[a-z]{3}\W+\d{4}$": "%d %b %Y",
    r"^\d.*[a-z]{3}\W+\d\d$": "%d %b %y",
    r"^[a-z].*\W\d{4}$": "%b %d %Y",
}
_EITHER_WAY = {r"^\d\d?[/-]\d\d?[/-]\d{4}$": "%Y", r"^\d\d?[/-]\d\d?[/-]\d\d$": "%y"}
_NO_MONTH = r"(1[3-9]|2\d|3[01])"
_YEAR = r"[/-](\d\d){1,2}($|[ ,t])"


def order_shown(cells: pa.Array) -> bool | None:
    """Tell whether dates such as 25/01/2024 have the day first, or return None if none shows it."""
    n_day_first, n_month_first = (
        pc.sum(pc.match_substring_regex(cells, start + _YEAR), min_count=0).as_py()
        for start in (rf"^{_NO_MONTH}[/-]\d\d?", rf"^\d\d?[/-]{_NO_MONTH}")
    )
    return None if n_day_first == n_month_first else bool(n_day_first > n_month_first)


def are_ambiguous(cells: pa.Array) -> bool:
    """Tell whether these are dates that do not show their order, and cannot be read without it."""
    if order_shown(cells) is not None:
        return False
    return bool(np.isnan(read(cells, None)).mean() - np.isnan(read(cells, True)).mean() > 0.5)


def read(cells: pa.Array, day_first: bool | None) -> Floats:
    """Return NaN where there is no date, or none that can be read in this order."""
    forms = dict(_CERTAIN)
    if day_first is not None:
        start = "%d %m" if day_first else "%m %d"
        forms |= {pattern: f"{start} {year}" for pattern, year in _EITHER_WAY.items()}
    parts = pc.extract_regex(cells, _STAMP)
    days = pc.struct_field(parts, "date").fill_null("").dictionary_encode()
    midnights = _midnights(days.dictionary, forms)[days.indices.to_numpy()]
    return np.asarray(midnights * 1e6 + np.round(_seconds(parts) * 1e6))


def _midnights(days: pa.Array, forms: dict[str, str]) -> Floats:
    fields = pc.replace_substring_regex(days, r"(\d)(?:st|nd|rd|th)|([a-z]{3})[a-z]*", r"\1\2")
    fields = pc.replace_substring_regex(fields, r"\W+", " ")
    readings = []
    for shape, form in forms.items():
        fitting = pc.if_else(pc.match_substring_regex(days, shape), fields, None)
        readings.append(pc.strptime(fitting, form, "s", error_is_null=True))
    return np.asarray(pc.coalesce(*readings).cast(pa.int64()).to_numpy(False), np.float64)


def _seconds(parts: pa.StructArray) -> Floats:
    def text(name: str) -> pa.Array:
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> Floats:
        return np.asarray(pc.utf8_lpad(text(name), 1, "0").cast(pa.float64()))

    def is_(name: str, value: str) -> np.ndarray:
        return np.asarray(pc.equal(text(name), value))

    hours = np.where(is_("half", ""), number("hour"), number("hour") % 12 + 12 * is_("half", "pm"))
    ahead = np.where(is_("sign", "-"), -1, 1) * (60 * number("ahead") + number("minutes_ahead"))
    return np.asarray(60 * (60 * hours + number("minute") - ahead) + number("second"))
