"""Studies and what they collect."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.html import format_html

from citysafe.admin.bases import NeverDeleted, ReadOnly
from citysafe.admin.team import watching_teams
from citysafe.console.deletion import start_deletion
from citysafe.console.selection import EXCLUDED_BY_STAFF, RETIRED_BY_STAFF, votes_kept_out
from citysafe.console.stale_forms import MergesEdits
from citysafe.participants.forms import checked_quota
from citysafe.site.downloads import download, download_export
from citysafe.studies import model_choices, save_settings
from survey import studies
from survey.exporting.tables import votes_table
from survey.importing.summary import counted
from survey.models import Flag, Image, Import, Member, Photo, Question, Study, Vote, Voter
from survey.voting.rewording import carry_translations


class Members(admin.TabularInline):
    model = Member
    extra = 0

    def get_queryset(self, request: HttpRequest) -> QuerySet[Member]:
        return super().get_queryset(request).select_related("user", "study")

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        """The accounts are read once, and not again for each member's row."""
        field: Any = super().formfield_for_foreignkey(db_field, request, **options)
        if db_field.name == "user":
            field.choices = list(field.choices)
        return field


class MergingForm(MergesEdits, forms.ModelForm):
    pass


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
        return ["slug"] if obj else []  # links and voters' cookies name it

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
        """Counts, in place of a list of every vote."""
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
        """Leaves out Django's own word that a study was deleted, since the deletion has only begun."""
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


@admin.register(Image)
class ImageAdmin(NeverDeleted):
    list_display = ["name", "study", "lat", "lon", "captured_at", "retired"]
    list_filter = ["study"]
    search_fields = ["name"]
    readonly_fields = ["study", "name", "preview"]
    exclude = ["photo"]
    actions = ["retire", "restore"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Image]:
        return Image.objects.visible()

    @admin.display(description="Photo")
    def preview(self, image: Image) -> str:
        return format_html('<img src="{}" alt="" width="320">', image.photo.url) if image.photo else "None"

    def save_model(self, request: HttpRequest, obj: Image, form: Any, change: bool) -> None:
        obj.save()
        obj.study.mark_changed(images=True)

    @admin.action(description="Retire the selected images")
    def retire(self, request: HttpRequest, chosen: QuerySet[Image]) -> None:
        retired = studies.retire_images(
            chosen.filter(retired=""), RETIRED_BY_STAFF
        )  # others keep their reason
        self.message_user(request, f"Retired {counted(retired, 'image')}.")

    @admin.action(description="Restore the selected images")
    def restore(self, request: HttpRequest, chosen: QuerySet[Image]) -> None:
        restored = studies.retire_images(chosen.exclude(retired=""), "")
        self.message_user(request, f"Restored {counted(restored, 'image')}.")
        if kept_out := votes_kept_out(
            Vote.objects.visible().filter(Q(left__in=chosen) | Q(right__in=chosen))
        ):
            self.message_user(request, kept_out, messages.WARNING)


@admin.register(Voter)
class VoterAdmin(ReadOnly):
    list_display = ["name", "study", "consented_at", "excluded"]
    list_filter = ["study"]
    search_fields = ["name"]
    actions = ["exclude_votes", "count_votes"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Voter]:
        return Voter.objects.visible()

    @admin.action(description="Exclude the selected voters")
    def exclude_votes(self, request: HttpRequest, chosen: QuerySet[Voter]) -> None:
        excluded = studies.exclude_voters(chosen.filter(excluded=""), EXCLUDED_BY_STAFF)
        self.message_user(request, f"Excluded {counted(excluded, 'voter')}.")

    @admin.action(description="Count the selected voters again")
    def count_votes(self, request: HttpRequest, chosen: QuerySet[Voter]) -> None:
        restored = studies.exclude_voters(chosen.exclude(excluded=""), "")
        self.message_user(request, f"No longer excluded: {counted(restored, 'voter')}.")
        if kept_out := votes_kept_out(Vote.objects.visible().filter(voter__in=chosen)):
            self.message_user(request, kept_out, messages.WARNING)


class QuestionFilter(admin.RelatedFieldListFilter):
    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[tuple[Any, Any]]:
        return [(question.pk, str(question)) for question in Question.objects.select_related("study")]


@admin.register(Vote)
class VoteAdmin(ReadOnly):
    list_display = ["name", "question", "left", "right", "choice", "voter", "voted_at", "status"]
    list_filter = [("question", QuestionFilter), "choice"]
    list_select_related = ["question__study", "left", "right", "voter"]
    sortable_by = ()  # no index serves another order, so each click would sort millions of rows
    actions = ["export_votes"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Vote]:
        return Vote.objects.with_status()

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        """One question's votes come in the order of its index. Names that were made here rise with time."""
        return ["-question_id", "-name"] if "question__id__exact" in request.GET else ["-pk"]

    def status(self, vote: Any) -> str:
        return vote.status

    @admin.action(description="Export the selected votes")
    def export_votes(self, request: HttpRequest, chosen: QuerySet[Vote]) -> StreamingHttpResponse | None:
        owners = Study.objects.filter(questions__in=chosen.values("question")).distinct()
        if len(owners) > 1:
            self.message_user(request, "Select the votes of one study at a time.", messages.ERROR)
            return None
        return download(votes_table(owners[0], among=chosen), f"{owners[0].slug}-votes", "csv")


admin.site.register(Photo, ReadOnly, list_display=["key", "width", "height"])
admin.site.register(Import, ReadOnly, list_display=["source", "study", "published", "heartbeat_at"])
admin.site.register(Flag, ReadOnly, list_display=["image", "reason", "voter"], list_filter=["reason"])
