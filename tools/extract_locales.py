"""Write the readers' words for months, weekdays and parts of the day, from Babel's copy of CLDR.

python tools/extract_locales.py > src/unbraid/readers/locales.json
"""

import pickle
import sys
from collections import defaultdict
from pathlib import Path

import orjson
from babel import localedata
from babel.core import get_cldr_version

from unbraid.readers.locales import HALVES, words_in


def extract():
    months, weekdays, periods = defaultdict(dict), defaultdict(dict), defaultdict(dict)
    rules = {}
    for locale in sorted(localedata.locale_identifiers()):
        # Babel's own loader would merge in what each locale inherits.
        data = pickle.loads(Path(localedata.resolve_locale_filename(locale)).read_bytes())
        language = locale.partition("_")[0]
        rules[language] = data.get("day_period_rules", {}).get(None) or rules.get(language, {})
        for month, name in names_in(data, "months", ("abbreviated", "wide")):
            if not any(map(str.isdigit, name)):
                months["".join(words_in(name))][language] = month
        for _, name in names_in(data, "days", ("abbreviated", "wide")):
            weekdays["".join(words_in(name))][language] = None
        for period, name in names_in(data, "day_periods", ("narrow", "abbreviated", "wide")):
            if rule := HALVES.get(period) or next(iter(rules[language].get(period, ())), None):
                known = periods["".join(words_in(name))].setdefault(language, [])
                known += [] if rule in known else [rule]
    source = f"Unicode CLDR {get_cldr_version()}. Copyright Unicode, Inc., under Unicode-3.0."
    weekdays = {name: list(languages) for name, languages in weekdays.items()}
    return {"source": source, "months": months, "weekdays": weekdays, "periods": periods}


def names_in(data, kind, widths):
    # What a locale inherits is an alias object here, and is read where it is defined.
    for by_width in data.get(kind, {}).values():
        for names in map(by_width.get, widths) if isinstance(by_width, dict) else ():
            if isinstance(names, dict):
                yield from ((key, name) for key, name in names.items() if isinstance(name, str))


if __name__ == "__main__":
    sys.stdout.buffer.write(orjson.dumps(extract(), option=orjson.OPT_APPEND_NEWLINE))
