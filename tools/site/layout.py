"""MkDocs hooks for the sidebar, and for tables and printed text on a narrow screen."""

import html
import itertools
import re
from typing import Any

MOST_COLUMNS = 3  # of a table that fits on a phone
MOST_CHARACTERS = 70  # in a line that fits on a phone, in the smallest readable font
TEXT_BLOCK = re.compile(r'<div (class="[^"]*language-text[^"]*">.*?</div>)', re.DOTALL)


def on_nav(nav: Any, **_: Any) -> None:
    """Make a chapter's title in the sidebar a link, with the chapter's exercises below it."""
    for page in nav.pages:
        # The theme merges the page named "index", such as a README, with its section's title.
        # The page's address was computed earlier, and does not change.
        is_chapter = re.fullmatch(r"steps/step\d\d_\w+\.html", page.url)
        page.file.name = "index" if is_chapter else page.url


def on_page_content(content: str, **_: Any) -> str:
    content = TEXT_BLOCK.sub(fitted, content)
    return re.sub(r"<table>.*?</table>", labeled, content, flags=re.DOTALL)


def fitted(block: re.Match[str]) -> str:
    """Tell site.css the width of a printed table or a diagram, which is unreadable if it wraps."""
    width = max(map(len, plain(block[0]).split("\n")))
    return (
        f'<div style="--characters: {width}" {block[1]}' if width <= MOST_CHARACTERS else block[0]
    )


def plain(markup: str) -> str:
    return html.unescape(re.sub(r"<.*?>", "", markup))


def labeled(table: re.Match[str]) -> str:
    """Copy a wide table's headings into its cells, so that site.css can show each row as a list."""
    headings = re.findall(r"<th\b[^>]*>(.*?)</th>", table[0], re.DOTALL)
    if len(headings) <= MOST_COLUMNS:
        return table[0]
    labels = itertools.cycle(map(plain, headings))
    return re.sub(r"<td\b", lambda _: f'<td data-label="{html.escape(next(labels))}"', table[0])
