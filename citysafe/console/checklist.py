"""What a new study still needs, in order."""

from typing import NamedTuple

from citysafe.site.routes import all_sections
from citysafe.studies import has_two_photos
from survey.models import Study
from survey.voting.panels import panel_of


class Step(NamedTuple):
    title: str
    hint: str
    done: bool | None  # None where there is no telling, or no need
    links: list[tuple[str, str]]  # sections, by title and URL name


def checklist(study: Study) -> list[Step]:
    url_names = {section.title: section.url_name for section in all_sections()}

    def step(title: str, hint: str, done: bool | None, *sections: str) -> Step:
        return Step(title, hint, done, [(name, url_names[name]) for name in sections])

    has_photos, is_draft = has_two_photos(study), study.state == Study.State.DRAFT
    has_panel = bool(panel_of(study))
    return [
        step("Add photos", "Drop your own, or draw an area to sample.", has_photos, "Photos", "Imagery"),
        step("Check the survey", "Read the question and the consent text, and preview them.", None, "Survey"),
        step("Plan recruitment", "Only if you pay a panel such as Prolific.", has_panel, "Recruitment"),
        step("Open the study", "Until then, nobody can vote.", has_photos and not is_draft),
        step("Share the link", "Or import votes that you already have.", False, "Import"),
        step("Publish", "Scores follow the votes by themselves.", study.results_public, "Map", "Release"),
    ]
