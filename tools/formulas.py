"""A MkDocs hook that turns LaTeX into MathML, which browsers draw with no script and no network."""

import html
import re
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert

# What the Markdown extension arithmatex makes of $...$ and $$...$$.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\([(\[])(.*?)\\[)\]]</\1>', re.DOTALL)
BREAK_BEFORE = {"=", "≈", "+", "−"}
OPENING, CLOSING = set("([{"), set(")]}")


def in_parts(mathml: str) -> str:
    """A displayed formula as several <math> elements, since a browser cannot wrap a single one.

    It is cut after a wide space, and before the operators that are outside all brackets.
    """
    (row,) = ElementTree.fromstring(re.sub(r' xmlns="[^"]*"', "", mathml))
    parts, depth, previous = [""], 0, None
    for element in row:
        sign = element.text if element.tag == "mo" else None
        if depth == 0 and previous is not None:
            if previous.tag == "mspace" and previous.get("width") in ("1em", "2em"):
                parts.append("")
            elif sign in BREAK_BEFORE and (previous.tag != "mo" or previous.text in CLOSING):
                element.set("form", "infix")  # the first operator of a row would be a prefix
                parts.append("")
        # A bracket can be inside another element, as in (a + b)^2.
        depth += sum((mo.text in OPENING) - (mo.text in CLOSING) for mo in element.iter("mo"))
        parts[-1] += ElementTree.tostring(element, "unicode", short_empty_elements=False)
        previous = element
    return "".join(f'<math display="block"><mrow>{part}</mrow></math>' for part in parts)


def on_page_content(content: str, page: Any, **_: Any) -> str:
    def replacement(found: re.Match[str]) -> str:
        latex = html.unescape(found[3])
        mathml = convert(latex, display="block" if found[2] == "[" else "inline")
        if "\\" in mathml:  # latex2mathml passes on a command that it does not know
            raise ValueError(f"{page.file.src_uri}: cannot draw {latex}. Use simpler commands.")
        if found[2] == "[":
            mathml = in_parts(mathml)
        mathml = re.sub(r"<mi>(?=[a-z]{2})", '<mi class="name">', mathml)  # for site.css
        return f'<{found[1]} class="formula">{mathml}</{found[1]}>'

    return FORMULA.sub(replacement, content)
