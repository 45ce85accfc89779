"""What a person does in the browser, for the service's tests and the static site's."""

import base64
import gzip
import json

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Locator, Page, expect


def paste(page: Page, text: str) -> None:
    """Pastes through the real clipboard, and submits with the keyboard."""
    page.locator("#log").focus()
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+A")
    page.keyboard.press("Control+V")
    page.keyboard.press("Control+Enter")


def drop(page: Page, name: str, content: bytes) -> None:
    drop_all(page, [(name, content)])


def drop_all(page: Page, files: list[tuple[str, bytes]]) -> None:
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [[name, list(content)] for name, content in files],
    )
    page.dispatch_event("#log", "drop", {"dataTransfer": transfer})


def answered(page: Page) -> Locator:
    """The result, once it is that of the log in the box. It may have to wait for Python to start in the page."""
    page.locator("#result:not(.stale) > *").first.wait_for(timeout=300_000)
    return page.locator("#result")


def clipboard(page: Page) -> str:
    return page.evaluate("navigator.clipboard.readText()")


def open_the_fold(page: Page) -> Locator:
    fold = page.locator("details.rest")
    fold.locator("> summary").click()
    return fold


def line_behind(number: Locator) -> str:
    """Follows a line's number into the log, and comes back."""
    number.click()
    text = number.page.locator("dialog .hit samp").inner_text()
    number.page.keyboard.press("Escape")
    return text


def copied_link(page: Page) -> tuple[str, list[str]]:
    """The link, and the lines that the page showed before it was copied."""
    page.evaluate("navigator.clipboard.writeText('nothing yet')")
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_label("The link", exact=True)).to_be_visible()
    shown = page.locator("dialog .sent samp").all_text_contents()
    assert clipboard(page) == "nothing yet"
    page.get_by_role("button", name="Copy this link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.keyboard.press("Escape")
    return clipboard(page), shown


def files_in(link: str) -> dict[str, str]:
    packed = link.partition("#log=")[2]
    return dict(json.loads(gzip.decompress(base64.urlsafe_b64decode(packed + "=" * (-len(packed) % 4)))))


def accessibility_findings(page: Page) -> list[str]:
    # Preloading would have axe itself fetch the stylesheet, which the static site's policy forbids.
    violations = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    return [f"{violation['id']}: {violation['nodes'][0]['html']}" for violation in violations]


def scrolls_sideways(page: Page) -> bool:
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
