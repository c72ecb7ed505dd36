"""Self-contained HTML pages. Everything given to a template is escaped."""

from pathlib import Path
from typing import Any

import jinja2


def write_page(path: Path, template: str, **values: Any) -> None:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    path.write_text(environment.get_template(template).render(values), "utf-8", "replace")
