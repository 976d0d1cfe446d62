"""The SEC's EDGAR on loopback: both of its hosts, in its own formats, with made-up companies.

async with fake_edgar() as sec:
    sec.add("ACME").files("10-Q", "2026-02-05", Revenues={"2025-10-01/2025-12-31": 35.08e9})
    accession = sec.add("BOLT").reports("2026-01-29 16:05", "Revenue rose 12%.")
    settings = make_settings(**sec.env)
"""

import asyncio
import html
import secrets
import time
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from unittest.mock import patch

from aiohttp import web
from aiohttp.test_utils import TestServer

from shared.market.edgar import client
from shared.trading.hours import NEW_YORK

TICKERS = "/files/company_tickers.json"
HANG = object()


class Filer:
    def __init__(self, cik, ticker):
        self.cik, self.ticker, self.title = cik, ticker, f"{ticker} CORP"
        self.facts = {}
        self.filings = 0
        self.listed = []  # Its rows in the list of filings.
        self.archive = {}  # Bytes, by path.
        self.page_size = 1000

    def reports(self, accepted, text="Results.", *, form="8-K", items="2.02,9.01", **more):
        """Add an earnings 8-K, and return its accession. A time with no zone is New York's.

        `text` is the press release, as HTML, or None for none. `exhibits` replaces it with
        (type, file name, text or bytes) for each. `period` is the date that the filing reports:
        that of its earliest event, under any item. `dateline` puts a date at the head of the text.
        """
        at = datetime.fromisoformat(str(accepted))
        at = at.astimezone(NEW_YORK) if at.tzinfo else at
        self.filings += 1
        accession = f"{self.cik:010}-{at:%y}-{self.filings:06}"
        if dateline := more.pop("dateline", None):
            text = f"SPRINGFIELD, Ill. &#8212; {dateline} &#8212; {text}"
        release = [("EX-99.1", "ex991.htm", f"<html><body><p>{text}</p></body></html>")]
        exhibits = more.pop("exhibits", [] if text is None else release)
        self.listed.append(
            {
                "accessionNumber": accession,
                "filingDate": str(_filing_date(at)),
                "reportDate": more.pop("period", str(at.date())),
                "acceptanceDateTime": f"{at:%Y-%m-%dT%H:%M:%S}.000Z",  # Not UTC, for all its Z.
                "form": form,
                "items": items,
                "primaryDocument": "cover.htm",
            }
        )
        assert not more, more
        folder = f"/Archives/edgar/data/{self.cik}/{accession.replace('-', '')}"
        documents = [(form, "cover.htm", "<html><body>See the exhibit.</body></html>"), *exhibits]
        self.archive[f"{folder}/{accession}-index-headers.html"] = _header(accession, at, documents)
        for number, (kind, name, body) in enumerate(documents, 1):
            self.archive[f"{folder}/{name}"] = (
                _opening(number, kind, name).encode()
                + (body if isinstance(body, bytes) else body.encode())
                + b"\n</TEXT>\n</DOCUMENT>\n"
            )
        return accession

    def submissions(self):
        """The list of filings and its older pages, by path."""
        rows = sorted(self.listed, key=lambda row: row["acceptanceDateTime"], reverse=True)
        size, stem = self.page_size, f"CIK{self.cik:010}"
        older = {
            f"{stem}-submissions-{start // size:03}.json": rows[start : start + size]
            for start in range(size, len(rows), size)
        }
        files = [
            {"name": name, "filingCount": len(page)}
            | {"filingFrom": page[-1]["filingDate"], "filingTo": page[0]["filingDate"]}
            for name, page in older.items()
        ]
        lists = {"recent": _columns(rows[:size]), "files": files}
        first = {"cik": f"{self.cik:010}", "name": self.title, "filings": lists}
        return {f"/submissions/{stem}.json": first} | {
            f"/submissions/{name}": _columns(page) for name, page in older.items()
        }

    def files(self, form, filed, currency="USD", taxonomy="us-gaap", **concepts):
        """Each concept maps `start/end`, or one date, to a value. All get one fy and fp."""
        period = max(each[-10:] for values in concepts.values() for each in values)
        accession = self.reports(f"{filed} 16:30", None, form=form, items="", period=period)
        filing = {"accn": accession, "fy": int(filed[:4])}
        filing |= {"fp": "Q1" if form.startswith("10-Q") else "FY", "form": form, "filed": filed}
        for name, values in concepts.items():
            concept = self.facts.setdefault(taxonomy, {}).setdefault(
                name, {"label": name, "description": None, "units": {}}
            )
            rows = concept["units"].setdefault(currency + "/shares" * ("PerShare" in name), [])
            for period, value in values.items():
                start, _, end = period.rpartition("/")
                rows.append(
                    ({"start": start} if start else {}) | {"end": end, "val": value} | filing
                )
        return self


def _filing_date(at):
    day = at.date() + timedelta(days=f"{at:%H:%M}" > "17:30")
    while day.weekday() >= 5:
        day += timedelta(days=1)
    return day


def _columns(rows):
    names = "accessionNumber filingDate reportDate acceptanceDateTime form items primaryDocument"
    return {name: [row[name] for row in rows] for name in names.split()}


def _opening(number, kind, name):
    return f"<DOCUMENT>\n<TYPE>{kind}\n<SEQUENCE>{number}\n<FILENAME>{name}\n<TEXT>\n"


def _header(accession, at, documents):
    """The header comes twice: in a comment, and then escaped, with the documents."""
    head = f"<SEC-HEADER>{accession}.hdr.sgml : {at:%Y%m%d}\n"
    head += f"<ACCEPTANCE-DATETIME>{at:%Y%m%d%H%M%S}\n"
    listed = "".join(
        html.escape(_opening(number, kind, name))
        + f'<a href="{name}">Document {number} - file: {name}</a><br>\n&lt;/DOCUMENT&gt;\n'
        for number, (kind, name, _) in enumerate(documents, 1)
    )
    return (
        f"<HTML><HEAD><TITLE>SEC EDGAR Submission {accession}</TITLE>\n"
        f"<!--\n{head}<TYPE>{documents[0][0]}\n</SEC-HEADER>\n-->\n</HEAD><BODY>\n"
        f"<PRE>{html.escape(head)}&lt;/SEC-HEADER&gt;\n{listed}</PRE></BODY></HTML>\n"
    ).encode()


class FakeEdgar:
    def __init__(self):
        self.url = None
        # Of its own, since a process remembers a refusal, and a port may be used again.
        self.user_agent = f"Desk {secrets.token_hex(4)} desk@example.com"
        self.filers = []
        self.requests = []  # (path, headers, monotonic time)
        self.failures = {}  # Part of a path, and its (status, body) or HANG.
        self.answering = asyncio.Event()  # Clear it, and replies wait until it is set again.
        self.answering.set()
        self.released = asyncio.Event()

    @property
    def env(self):
        return {"SEC_USER_AGENT": self.user_agent, "SEC_BASE_URL": self.url}

    def add(self, ticker):
        self.filers.append(Filer(9_000_001 + len(self.filers), ticker))
        return self.filers[-1]

    async def answer(self, request):
        self.requests.append((request.path, request.headers, time.monotonic()))
        await self.answering.wait()
        reply = await self._reply(request)
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            reply.enable_compression(web.ContentCoding.gzip)
        return reply

    async def _reply(self, request):
        if "@" not in request.headers.get("User-Agent", ""):
            return web.Response(status=403, text="<html>Undeclared Automated Tool</html>")
        for part, failure in self.failures.items():
            if part in request.path:
                if failure is HANG:
                    await self.released.wait()
                    return web.Response(status=503)
                return web.Response(status=failure[0], text=failure[1])
        for filer in self.filers:
            if request.path in filer.archive:
                return web.Response(body=filer.archive[request.path], content_type="text/html")
            if page := filer.submissions().get(request.path):
                return web.json_response(page)
        if (document := self._documents().get(request.path)) is None:
            return web.Response(status=404, text="<Error><Code>NoSuchKey</Code></Error>")
        return web.json_response(document)

    def _documents(self):
        listed = {
            str(row): {"cik_str": each.cik, "ticker": each.ticker, "title": each.title}
            for row, each in enumerate(self.filers)
        }
        return {TICKERS: listed} | {
            f"/api/xbrl/companyfacts/CIK{each.cik:010}.json": {
                "cik": each.cik,
                "entityName": each.title,
                "facts": each.facts,
            }
            for each in self.filers
            if each.facts
        }


@asynccontextmanager
async def fake_edgar():
    """While it runs, the SEC's rate limit is lifted in this process."""
    with patch.object(client, "REQUESTS_A_SECOND", 1000):
        async with rate_limited_edgar() as fake:
            yield fake


@asynccontextmanager
async def rate_limited_edgar():
    fake, app = FakeEdgar(), web.Application()
    app.router.add_get("/{path:.*}", fake.answer)
    async with TestServer(app, host="127.0.0.1") as server:
        fake.url = str(server.make_url(""))
        try:
            yield fake
        finally:
            fake.answering.set()
            fake.released.set()
