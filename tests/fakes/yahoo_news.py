"""Yahoo's news, in the shape of the GraphQL reply that yfinance reads."""

import json
import re

HOST = "nexus-finance-prod.media.yahoo.com"


def story(title, at, tickers=(), publisher="Newswire", url=None):
    url = url or f"https://finance.yahoo.com/news/{re.sub('[^a-z0-9]+', '-', title.lower())}.html"
    attributes = {"publishTime": f"{at:%Y-%m-%dT%H:%M:%SZ}", "canonicalUrl": url}
    attributes |= {"clickthroughUrl": None, "provider": {"displayName": publisher}}
    return {
        "__typename": "Story",
        "id": url,
        "title": title,
        "contentAttributes": attributes,
        "finance": {"stockTickers": [{"symbol": each} for each in tickers]},
    }


def page(listings, body):
    variables = json.loads(body)["variables"]
    [symbol] = variables["listInput"]["queryVariables"]["tickerSymbol"]
    stories = listings[symbol].news if symbol in listings else []
    start = int(variables["after"] or 0)
    end = start + min(variables["mlRecsFirst"], 20)
    main = {
        "edges": [{"node": {"asset": each}} for each in stories[start:end]],
        "pageInfo": {"hasNextPage": end < len(stories), "endCursor": str(end)},
    }
    return {"data": {"lightyearList": {"main": main}}}
