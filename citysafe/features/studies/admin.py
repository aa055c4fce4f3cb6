"""Studies and their questions in Django's admin."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from citysafe.console.stale_forms import MergesEdits
from citysafe.features.exports.api import download_export
from citysafe.features.questionnaire.forms import checked_quota
from citysafe.features.studies.jobs import start_deletion
from citysafe.features.studies.updating import model_choices, save_settings
from citysafe.features.team.admin import watching_teams
from survey import studies
from survey.models import Image, Member, Question, Study, Vote
from survey.translations import carry_translations


class Members(admin.TabularInline):
    model = Member
    extra = 0

    def get_queryset(self, request: HttpRequest) -> QuerySet[Member]:
        return super().get_queryset(request).select_related("user", "study")

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        """Read the accounts once, and not again for each member's row."""
        field: Any = super().formfield_for_foreignkey(db_field, request, **options)
        if db_field.name == "user":
            field.choices = list(field.choices)
        return field


class MergingForm(MergesEdits, forms.ModelForm):
    """A model form that does not overwrite what others have saved since it was opened."""


class StudyForm(MergingForm):
    model_name = forms.ChoiceField(choices=model_choices, label="Model", initial="rcnn")

    def clean_quota(self) -> int | None:
        return checked_quota(self.instance, self.cleaned_data["quota"])


@admin.register(Study)
class StudyAdmin(admin.ModelAdmin):
    form = StudyForm
    list_display = ["slug", "title", "state", "results_public", "method", "created_at"]
    inlines = [Members]
    actions = ["export_votes"]

    def get_readonly_fields(self, request: HttpRequest, obj: Study | None = None) -> list[str]:
        return ["slug"] if obj else []  # it is part of links and of voters' cookies

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        save_settings(obj)
        if not change:
            studies.add_question(obj, studies.FIRST_QUESTION)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        with watching_teams(request):
            return super().changeform_view(request, *args, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        members = form.instance.members
        if not change and not members.filter(role=Member.Role.OWNER).exists():
            members.update_or_create(user=request.user, defaults={"role": Member.Role.OWNER})

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Show counts on the confirmation page, in place of a list of every vote."""
        counts = {
            "images": Image.objects.filter(study__in=objs).count(),
            "votes": Vote.objects.filter(question__study__in=objs).count(),
        }
        return [str(study) for study in objs], counts, set(), []

    def delete_model(self, request: HttpRequest, obj: Study) -> None:
        start_deletion(obj)
        self.message_user(request, f"{obj} is being deleted. The console shows how far that has come.")

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Study]) -> None:
        for study in queryset:
            self.delete_model(request, study)

    def message_user(self, request: HttpRequest, message: Any, *args: Any, **kwargs: Any) -> None:
        """Drop Django's “was deleted” message, since the deletion has only begun."""
        if not (request.POST.get("post") and messages.SUCCESS in args):
            super().message_user(request, message, *args, **kwargs)

    @admin.action(description="Export the votes of the selected study")
    def export_votes(self, request: HttpRequest, chosen: QuerySet[Study]) -> StreamingHttpResponse | None:
        if len(chosen) > 1:
            self.message_user(request, "Select one study at a time.", messages.ERROR)
            return None
        return download_export(chosen[0], "votes", "csv")


@admin.register(Question)
class QuestionAdmin(admin.ModelAdmin):
    form = MergingForm
    list_display = ["key", "study", "text"]
    list_filter = ["study"]

    def save_model(self, request: HttpRequest, obj: Question, form: Any, change: bool) -> None:
        obj.save()
        carry_translations(obj.study, form.initial.get("text") or obj.text, obj.text)

    def get_readonly_fields(self, request: HttpRequest, obj: Question | None = None) -> list[str]:
        return ["study", "key"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
