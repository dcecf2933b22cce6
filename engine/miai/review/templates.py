"""HTML building blocks. A page embeds its styles, script and data, so it is one file that loads nothing."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from string import Template

Rows = Sequence[Sequence[str]]
WEB_DIRECTORY = Path(__file__).with_name("web")
SCRIPT_FILE_NAMES = ("dom.js", "board.js", "quiz.js", "viewer.js", "main.js")


def _read_web_file(file_name: str) -> str:
    return (WEB_DIRECTORY / file_name).read_text("utf-8")


def fill_template(file_name: str, **values: str) -> str:
    """`values` are HTML."""
    return Template(_read_web_file(file_name)).substitute(values)


def render_data(data: object) -> str:
    """Embed `data` as JSON. With "<" escaped, no text in it can close the element."""
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json">{text}</script>'


def render_table(rows: Rows) -> str:
    """`rows` are plain text, and the first is the header."""

    def render_row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{render_row('th', rows[0])}{''.join(render_row('td', row) for row in rows[1:])}</table>"


def render_page(title: str, articles: Iterable[str]) -> Iterator[bytes]:
    """Yield a page in chunks. Its content security policy permits only the embedded script."""
    script = '"use strict";\n' + "".join(map(_read_web_file, SCRIPT_FILE_NAMES))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head = fill_template("page.html", title=escape(title), script_hash=script_hash, style=_read_web_file("page.css"))
    yield head.encode(errors="replace")
    yield from (article.encode(errors="replace") for article in articles)
    yield f"<script>{script}</script>\n</body>\n</html>\n".encode()
