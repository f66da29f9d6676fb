"""Web search, through SearXNG or Tavily."""

import json
from typing import Any
from urllib.parse import urlencode, urlsplit

from engine.causes import Cause
from engine.core.frozen import Frozen
from engine.errors import Halt
from engine.llm import redact
from engine.llm.faults import dig
from engine.research.extract import Unreadable
from engine.research.fetch import Limits, Page, fetch
from engine.settings import Settings

MOST_HITS = 8


class Hit(Frozen):
    url: str
    title: str
    snippet: str
    """Only a hint of what to fetch. A quote has to be in the page itself."""


def search(settings: Settings, query: str, limits: Limits) -> list[Hit]:
    """Raises `Halt` if the search fails, since a report without the web's results would look complete."""
    try:
        page = _ask(settings, query, limits)
        return _hits(settings, page)
    except Unreadable as error:
        raise Halt(Cause.SEARCH_FAILED, error=redact(settings, str(error)), file=settings.file) from None


def _ask(settings: Settings, query: str, limits: Limits) -> Page:
    if settings.search is None:
        raise Unreadable("none is set")
    endpoint = settings.endpoints["search"]
    base = urlsplit(endpoint.base_url)
    url = base._replace(path=f"{base.path.removesuffix('/search')}/search")
    headers = {"Authorization": f"Bearer {endpoint.key.get_secret_value()}"} if endpoint.key else None
    if settings.search.service == "searxng":
        asked = "&".join(filter(None, (url.query, urlencode({"q": query, "format": "json"}))))
        return fetch(url._replace(query=asked).geturl(), limits, typed=True, headers=headers)
    if headers is None:
        raise Unreadable(f"Tavily needs a key, and {endpoint.key_setting} is not set")
    body = {"query": query, "max_results": MOST_HITS}
    return fetch(url.geturl(), limits, typed=True, json=body, headers=headers)


def _hits(settings: Settings, page: Page) -> list[Hit]:
    try:
        data: Any = json.loads(page.data)
    except (ValueError, RecursionError):
        data = None
    if page.status == 403 and settings.search and settings.search.service == "searxng":
        raise Unreadable("it answered 403, as SearXNG does until `json` is among its search.formats")
    if page.status != 200:
        words = redact(settings, str(dig(data, "detail", "error") or dig(data, "error") or ""))[:300]
        raise Unreadable(f"it answered {page.status} {words}".strip())
    if not isinstance(results := dig(data, "results"), list):
        raise Unreadable("its answer is not a list of results in JSON")
    hits = [
        Hit(
            url=_line(url, 2000), title=_line(dig(row, "title"), 200), snippet=_line(dig(row, "content"), 300)
        )
        for row in results
        if isinstance(url := dig(row, "url"), str) and url
    ]
    # SearXNG answers 200 even when every engine behind it has failed.
    if not hits and isinstance(failed := dig(data, "unresponsive_engines"), list) and failed:
        named = ", ".join(f"{dig(each, 0) or each} ({dig(each, 1) or 'failed'})" for each in failed)
        raise Unreadable(f"these engines did not answer it: {_line(named, 300)}")
    return hits[:MOST_HITS]


def _line(value: object, length: int) -> str:
    return " ".join(str(value or "").split())[:length].encode(errors="replace").decode()
