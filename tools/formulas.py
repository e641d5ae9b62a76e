"""A MkDocs hook that turns LaTeX into MathML, which browsers draw with no script and no network."""

import html
import re
from typing import Any

from latex2mathml.converter import convert

# What the Markdown extension arithmatex makes of $...$ and $$...$$.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\([(\[])(.*?)\\[)\]]</\1>', re.DOTALL)


def on_page_content(content: str, page: Any, **_: Any) -> str:
    def replacement(found: re.Match[str]) -> str:
        latex = html.unescape(found[3])
        mathml = convert(latex, display="block" if found[2] == "[" else "inline")
        if "\\" in mathml:  # latex2mathml passes on a command that it does not know
            raise ValueError(f"{page.file.src_uri}: cannot draw {latex}. Use simpler commands.")
        mathml = re.sub(r"<mi>(?=[a-z]{2})", '<mi class="name">', mathml)  # for site.css
        return f'<{found[1]} class="formula">{mathml}</{found[1]}>'

    return FORMULA.sub(replacement, content)
