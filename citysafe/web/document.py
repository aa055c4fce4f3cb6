"""Renders sections of figures as one self-contained HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from models_ml.figures import Figure

STYLES = ("css/base.css", "css/figures.css")


@dataclass(frozen=True)
class Section:
    title: str
    figures: Sequence[Figure] = ()
    notes: Sequence[str] = ()  # such as what to add, where an input is missing


def html_document(title: str, sections: Sequence[Section], lead: str = "") -> str:
    styles = "".join(Path(str(finders.find(name))).read_text("utf-8") for name in STYLES)
    context = {"title": title, "lead": lead, "parts": sections, "styles": styles}
    return render_to_string("document/document.html", context)


@dataclass(frozen=True)
class Report:
    title: str
    lead: str
    sections: Sequence[Section]

    def html(self) -> str:
        return html_document(self.title, self.sections, self.lead)
