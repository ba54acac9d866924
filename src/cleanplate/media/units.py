"""Units of time, as ImageJ's users type them and as OME lists them."""

import math
import re

_SECONDS = {
    name: length
    for length, names in (
        (1e-12, "ps"),
        (1e-9, "ns nsec nanosecond"),
        (1e-6, r"µs μs us µsec μsec usec microsecond \u00b5s \u00b5sec"),
        (1e-3, "ms msec millisec millisecond"),
        (1e-2, "cs"),
        (1e-1, "ds"),
        (1.0, "s sec second"),
        (60.0, "m min minute"),
        (3600.0, "h hr hour"),
        (86_400.0, "d day"),
    )
    for name in names.split()
}


def seconds(value: object, unit: str) -> float | None:
    """None if the value is no finite number, or the unit is not one of time."""
    name = unit.strip().lower()
    length = _SECONDS.get(name) or _SECONDS.get(re.sub(r"s?\.?$", "", name), math.nan)
    try:
        duration = float(str(value)) * length
    except ValueError:
        return None
    return duration if math.isfinite(duration) else None
