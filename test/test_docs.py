"""The settings page is made from the settings. To write it again: `python test/test_docs.py`."""

import dataclasses
import re
from pathlib import Path

from uw_perception.settings import NodeSettings

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/settings.md"


def current_page():
    rows = ["| Setting | Default | Group | Live | Meaning |", "|---|---|---|---|---|"]
    for field in dataclasses.fields(NodeSettings):
        about, default = field.metadata, f"`{field.default}`" if field.default not in ("", ()) else ""
        limits = f" ({about['low']} to {about['high']})" if about["high"] < float("inf") else ""
        rows.append(
            f"| `{field.name}` | {default} | {about['group']} | {'yes' * about['live']} | {about['about']}{limits} |"
        )
    return PAGE.read_text().split("| Setting")[0] + "\n".join(rows) + "\n"


def test_the_settings_page_is_current():
    assert PAGE.read_text() == current_page()


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    targets = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert targets
    assert [target for target in targets if not target.exists()] == []


if __name__ == "__main__":
    PAGE.write_text(current_page())
