"""The console's Survey section: what participants read and are asked, and a preview of it."""

import random
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import Count
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.templatetags.static import static
from django.utils import translation
from django.views.decorators.http import require_POST, require_safe

from citysafe.console.access import render_page, study_page
from citysafe.participants import forms
from citysafe.participants.languages import language_for
from citysafe.participants.views import ballot_context, show
from scoring.errors import InputError
from survey.models import BackgroundQuestion, Question, Study
from survey.models.images import credit_line, photo_url
from survey.voting.consent import current_consent, revise_consent
from survey.voting.planned import INSTRUCTIONS
from survey.voting.turns import TURN_WITHOUT_QUOTA

PREVIEW_PHOTOS, PREVIEW_POOL = 40, 1000


@study_page
def survey(request: HttpRequest, study: Study) -> HttpResponse:
    """Each part is a form of its own, and the one that was sent names itself."""
    sent = request.POST.get("part")

    def part(kind: type[BaseForm], prefix: str, **options: Any) -> Any:
        return kind(request.POST if sent == prefix else None, prefix=prefix, **options)

    def fresh() -> Study:  # a form writes into its instance even when it is invalid
        return Study.objects.get(pk=study.pk)

    lists = {
        "questions": [part(forms.QuestionForm, f"question{q.pk}", instance=q) for q in study.questions.all()],
        "background": [
            part(forms.BackgroundForm, f"background{q.pk}", instance=q)
            for q in study.background_questions.all()
        ],
    }
    singles = {
        "new_question": part(forms.NewQuestionForm, "question", instance=Question(study=study)),
        "new_background": part(forms.BackgroundForm, "background", instance=BackgroundQuestion(study=study)),
        "consent": part(forms.ConsentForm, "consent", initial={"text": current_consent(study).text}),
        "details": part(forms.DetailsForm, "details", instance=fresh()),
        "length": part(forms.LengthForm, "length", instance=fresh()),
    }
    every = [*lists["questions"], *lists["background"], *singles.values()]
    if request.method == "POST":
        form = next((form for form in every if form.is_bound), None)
        if form is None:
            raise InputError("Somebody has removed that in the meantime.")
        if form.is_valid():
            messages.success(request, _save(study, form))
            return redirect("console:survey", study.slug)
        messages.error(request, "Nothing was saved. See what is marked below.")
    return render_page(request, study, "Survey", "survey.html", **lists, **singles, versions=_versions(study))


@require_POST
@study_page
def remove_background(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    get_object_or_404(study.background_questions, pk=pk).delete()
    study.mark_changed()  # the map compares the groups that its answers made
    messages.success(request, "The question and its answers are deleted.")
    return redirect("console:survey", study.slug)


@study_page
def translations(request: HttpRequest, study: Study) -> HttpResponse:
    form = forms.TranslationsForm(study, request.POST or None)
    if not form.is_valid():
        return render_page(request, study, "Survey", "translations.html", form=form)
    with transaction.atomic():
        study.translations = form.translations()
        study.save(update_fields=["translations"])
        messages.success(request, _saved(study, revise_consent(study)))
    return redirect("console:translations", study.slug)


@require_safe
@study_page
def preview(request: HttpRequest, study: Study) -> HttpResponse:
    """The real page, with a stand-in for the API in the browser. It works in any state."""
    with translation.override(language_for(request)):
        context = ballot_context(request, study, ask_background=True)
        context["settings"]["preview"] = {
            "photos": _some_photos(study),
            "questions": context["settings"]["questions"],
            "quota": study.quota,
            "turnLength": study.quota or TURN_WITHOUT_QUOTA,
            "check": INSTRUCTIONS["equal"] if study.attention_checks else None,
        }
        return show(request, study, "vote.html", **context)


def _save(study: Study, form: Any) -> str:
    if isinstance(form, forms.ConsentForm):
        return _saved(study, revise_consent(study, form.cleaned_data["text"]))
    row = form.save(commit=False)
    row.save(update_fields=list(form.fields) if row.pk else None)
    return "Saved."


def _saved(study: Study, is_new_consent: bool) -> str:
    if not is_new_consent:
        return "Saved."
    return f"Saved. The consent text is now version {study.consent_version}, and everybody is asked again."


def _versions(study: Study) -> list[tuple[Any, int]]:
    voters = dict(study.voters.values_list("consent_version").annotate(Count("pk")))
    return [(consent, voters.get(consent.version, 0)) for consent in study.consents.order_by("-version")]


def _some_photos(study: Study) -> list[dict[str, str]]:
    rows = list(study.images.showable().values_list("photo__key", "author", "licence")[:PREVIEW_POOL])
    credits = {photo_url(key): credit_line(author, licence) for key, author, licence in rows}
    if len(credits) < 2:
        credits = {f"{static('icon.svg')}?{number}": "" for number in range(PREVIEW_PHOTOS)}
    urls = random.sample(list(credits), min(len(credits), PREVIEW_PHOTOS))
    return [{"url": url, "credit": credits[url]} for url in urls]
