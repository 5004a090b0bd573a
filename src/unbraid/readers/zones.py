"""The names of time zones."""

import datetime as dt
import re
from contextlib import suppress
from functools import lru_cache
from zoneinfo import ZoneInfo

# Hours ahead of UTC. A name that two places share, such as IST or CST, is left out.
_ZONE_NAMES = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "MDT",
    -5: "EST COT",
    -4: "EDT",
    -3.5: "NST",
    -3: "BRT ART",
    -2.5: "NDT",
    0: "WET UT",
    1: "CET MEZ WEST BST WAT",
    2: "CEST MESZ EET SAST CAT",
    3: "EEST MSK EAT IDT TRT",
    5: "PKT",
    5.75: "NPT",
    7: "WIB ICT",
    8: "HKT SGT AWST WITA PHT MYT",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_OFFSETS = {name: hours for hours, names in _ZONE_NAMES.items() for name in names.split()}
# Windows says "Standard Time" all the year round, so these follow a place's clock.
_PLACES = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
    "Eastern": "America/New_York",
    "Mountain": "America/Denver",
    "Pacific": "America/Los_Angeles",
    "Central European": "Europe/Berlin",
    "W. Europe": "Europe/Berlin",
    "British": "Europe/London",
    "India": "Asia/Kolkata",
    "China": "Asia/Shanghai",
    "Japan": "Asia/Tokyo",
}
WINTER_NAMES = {"CDT": "CST", "ADT": "AST"}


@lru_cache(maxsize=256)
def zone_named(name: str) -> dt.tzinfo | None:
    if name in ("UTC", "GMT"):
        return dt.UTC
    if name in _OFFSETS:
        return dt.timezone(dt.timedelta(hours=_OFFSETS[name]))
    place = _PLACES.get(re.sub(r"( Standard| Daylight| Summer)? Time$", "", name), name)
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(place) if "/" in place else None
    return None
