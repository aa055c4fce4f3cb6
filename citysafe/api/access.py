"""The base class of a study's endpoints, with its access check, and validation of query parameters."""

from enum import Enum, auto
from functools import cache
from typing import Any

from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from citysafe.models import Token
from scoring.base.errors import InputError
from survey.members import studies_of
from survey.models import Question, Study


class Needs(Enum):
    """The access that an endpoint requires."""

    RESULTS = auto()  # as READER, or anyone once results are public
    READER = auto()  # a token of the study, or any of its staff
    EXPORTER = auto()  # a token made with --export, or an editor


class QuestionQuery(serializers.Serializer):
    question = serializers.CharField(required=False, help_text="A question's key. Default: the first.")


def checked(serializer: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    """Validate the data with the serializer, and return the clean values."""
    return _shared(serializer).run_validation(data)


@cache
def _shared(serializer: type[serializers.Serializer]) -> serializers.Serializer:
    """One instance of each serializer, since building one takes longer than validating with it."""
    return serializer()


class StudyView(APIView):
    needs: Needs
    study: Study

    def check_permissions(self, request: Request) -> None:
        study = Study.objects.filter(slug=self.kwargs["slug"]).first()
        if study is None:
            raise exceptions.NotFound(f"There is no study “{self.kwargs['slug']}”.")
        self.study = study
        if self.allows(self.needs):
            return
        if not request.successful_authenticator:
            raise exceptions.NotAuthenticated("This needs a token. Send it as “Authorization: Token ...”.")
        wanted = "a token made with --export, or an editor" if self.needs is Needs.EXPORTER else "a token"
        raise exceptions.PermissionDenied(f"This needs {wanted} of the study {study.slug}.")

    def question(self, query: dict[str, Any]) -> Question:
        try:
            return self.study.question(query.get("question"))
        except InputError as error:
            raise exceptions.NotFound({"question": str(error)}) from error

    def allows(self, needs: Needs) -> bool:
        request, exporting = self.request, needs is Needs.EXPORTER
        if needs is Needs.RESULTS and self.study.results_public:
            return True
        if isinstance(request.auth, Token):
            return request.auth.study_id == self.study.pk and (request.auth.may_export or not exporting)
        return studies_of(request.user, to_edit=exporting).filter(pk=self.study.pk).exists()
