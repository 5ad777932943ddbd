"""Chromium for tests of pages. Import both fixtures: `from tests.browser import browser, page`."""

import shutil
from collections.abc import Iterator
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Browser, Locator, Page, sync_playwright

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)><b id=injected>\"'&amp;{{7*7}}</b>"


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    """Playwright runs an event loop, so asyncio.run fails beside it: make results before asking for this."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        # Chromium's own background requests find no host.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Fails the test if a script ran, the console showed an error, or anything came from elsewhere."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    opened = context.new_page()
    opened.set_default_timeout(20_000)
    problems: list[str] = []
    local = ("http://127.0.0.1:", "file:", "data:")
    opened.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    opened.on("pageerror", lambda error: problems.append(str(error)))
    opened.on("console", lambda line: line.type == "error" and problems.append(line.text))
    opened.on("request", lambda request: request.url.startswith(local) or problems.append(request.url))
    yield opened
    context.close()
    assert problems == []


def at(address: str, path: str, **query: object) -> str:
    """A page of the server that printed this address."""
    return f"{address.replace('/?', f'{path}?')}&{urlencode(query)}"


def in_view(element: Locator) -> bool:
    """Whether a reader sees it without scrolling or opening anything."""
    return element.evaluate(
        """element => {
            const box = element.getClientRects()[0];
            return !!box && element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def cut_off(page: Page) -> list[str]:
    """The elements that hide some of their text, but for a wide table and what has a control that shows it all."""
    return page.locator("main *:not(.scroll, summary, .folded:has(+ .unfold), form)").evaluate_all(
        """all => all
            .filter(e => e.checkVisibility() && getComputedStyle(e).overflow != 'visible')
            .filter(e => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1)
            .map(e => e.outerHTML.slice(0, 200))"""
    )


def hit_count(page):
    """A search's page arrives in pieces, and one may end within its count."""
    page.wait_for_selector("#count")
    page.wait_for_load_state()
    return page.inner_text("#count")
