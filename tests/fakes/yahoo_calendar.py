"""Yahoo's economic calendar: every country's releases, latest first, 100 to a page."""

from datetime import UTC, datetime, time, timedelta

COLUMNS = [
    *("Event", "Country Code", "Event Time", "For"),
    *("Actual", "Market Expectation", "Prior to This", "Revised from"),
]
_COUNTRIES = ("US", "GB", "EU", "DE", "JP", "CA", "AU", "CN", "BR", "ZA")


def a_busy_world(first, days=40):
    """80 minor releases each weekday, a tenth of them American: about 20 pages a month."""
    return [
        (f"Survey {n} *", _COUNTRIES[n % 10], datetime.combine(day, time(5 + n // 5), UTC))
        for day in (first + timedelta(days=ahead) for ahead in range(days))
        if day.weekday() < 5
        for n in range(80)
    ]


def page(releases, request):
    first, last = (
        datetime.fromisoformat(bound["operands"][1]).replace(tzinfo=UTC)
        for bound in request["query"]["operands"]
    )
    found = sorted((row for row in releases if first <= row[2] <= last), key=lambda row: row[2])
    return {
        "columns": [{"label": label, "type": "STRING"} for label in COLUMNS],
        "rows": [
            [name, country, f"{at:%Y-%m-%dT%H:%M:%S}.000Z", "Feb", None, None, None, None]
            for name, country, at in found[::-1][request["offset"] :][: min(request["size"], 100)]
        ],
    }
