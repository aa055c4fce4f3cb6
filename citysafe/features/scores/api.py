"""The REST endpoints for scores: all images as GeoJSON, and the estimate at a place."""

import math
from typing import Any, get_args

import orjson
from django.http import HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response
from django.utils.http import quote_etag
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from citysafe.api.access import Needs, QuestionQuery, StudyView, checked
from citysafe.api.errors import ERRORS
from citysafe.features.scores.columns import COLUMNS
from citysafe.features.scores.outdated import Inputs
from citysafe.features.scores.sheet import ScoreSheet, score_sheet
from citysafe.models.results import NoScoresError
from scoring.reliability import State
from survey.storage import files

PAGE, LARGEST_PAGE = 10_000, 50_000
OUTDATED = "What has changed since the run was made; null while it is up to date."


@extend_schema_field({"type": "string", "pattern": "^([^,]+,[^,]+,[^,]+,[^,]+)?$"})
class BoxField(serializers.CharField):
    def run_validation(self, data: Any = serializers.empty) -> Any:
        try:
            west, south, east, north = box = tuple(map(float, super().run_validation(data).split(",")))
        except ValueError:
            raise serializers.ValidationError("Must be four numbers: west,south,east,north.") from None
        if not (math.isfinite(west + east) and -90 <= south <= north <= 90):
            raise serializers.ValidationError(
                "Must be west,south,east,north in degrees, with south below north."
            )
        return box


class ScoresQuery(QuestionQuery):
    bbox = BoxField(required=False, help_text="west,south,east,north")
    run = serializers.IntegerField(
        required=False, min_value=1, max_value=2**62, help_text="Default: published."
    )
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**31)
    limit = serializers.IntegerField(default=PAGE, min_value=1, max_value=LARGEST_PAGE)


class PlaceQuery(QuestionQuery):
    lat = serializers.FloatField(min_value=-90, max_value=90)
    lon = serializers.FloatField(min_value=-180, max_value=180)

    def validate(self, query: dict[str, Any]) -> dict[str, Any]:
        for name in ("lat", "lon"):
            if math.isnan(query[name]):
                raise serializers.ValidationError({name: "A valid number is required."})
        return query


class ReliabilitySerializer(serializers.Serializer):
    state = serializers.ChoiceField(
        get_args(State), allow_null=True, help_text="Null if the method has none."
    )
    value = serializers.FloatField(allow_null=True, help_text="From 0 to 1; null where no figure is true.")
    votes_to_go = serializers.IntegerField(allow_null=True, help_text="Until it reaches 0.8.")
    warnings = serializers.ListField(child=serializers.CharField(), help_text="Show them with the scores.")


class ScoresSerializer(serializers.Serializer):
    type = serializers.ChoiceField(["FeatureCollection"])
    run = serializers.IntegerField(allow_null=True)
    method = serializers.CharField(allow_null=True)
    outdated = serializers.CharField(allow_null=True, help_text=OUTDATED)
    reliability = ReliabilitySerializer(allow_null=True)
    count = serializers.IntegerField(help_text="Over all pages.")
    next = serializers.CharField(allow_null=True, help_text="The next page, of the same run.")
    features = serializers.ListField(
        child=serializers.DictField(), help_text=f"Properties: {', '.join(COLUMNS)}."
    )


class EstimateSerializer(serializers.Serializer):
    lat = serializers.FloatField()
    lon = serializers.FloatField()
    score = serializers.FloatField()
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)
    run = serializers.IntegerField()
    outdated = serializers.CharField(allow_null=True, help_text=OUTDATED)


class Scores(StudyView):
    needs = Needs.RESULTS

    @extend_schema(parameters=[ScoresQuery], responses={200: ScoresSerializer, 304: None, **ERRORS})
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        """Scores from 0 to 10 as GeoJSON; higher looks safer. Empty until there are any."""
        query = checked(ScoresQuery, request.query_params)
        question = self.question(query)
        try:
            sheet = score_sheet(question, query.get("run"))
        except NoScoresError:
            if "run" in query:
                raise
            nothing = dict.fromkeys(("run", "method", "outdated", "reliability", "next"))
            return Response({"type": "FeatureCollection", **nothing, "count": 0, "features": []})
        if not sheet.run.was_published and not self.allows(Needs.READER):
            raise exceptions.PermissionDenied({"run": "This run was never published, so it needs a token."})
        outdated = Inputs(question).why_outdated(sheet.run)
        etag = quote_etag(files.content_key((sheet.version + outdated).encode()))
        response = get_conditional_response(request._request, etag=etag) or self._page(sheet, query, outdated)
        response["ETag"], response["Cache-Control"] = etag, "private, no-cache"
        return response

    def _page(self, sheet: ScoreSheet, query: dict[str, Any], outdated: str) -> HttpResponse:
        positions, end = sheet.within(query.get("bbox")), query["offset"] + query["limit"]
        following = self.request.query_params.copy()
        following["run"], following["offset"] = str(sheet.run.pk), str(end)
        page = {
            "type": "FeatureCollection",
            "run": sheet.run.pk,
            "method": sheet.run.method,
            "outdated": outdated or None,
            "reliability": sheet.run.reliability,
            "count": len(positions),
            "next": self.request.build_absolute_uri(f"?{following.urlencode()}")
            if end < len(positions)
            else None,
            "features": [_feature(row) for row in sheet.rows(positions[query["offset"] : end])],
        }
        return HttpResponse(orjson.dumps(page), "application/json")


class ScoreAt(StudyView):
    needs = Needs.RESULTS

    @extend_schema(parameters=[PlaceQuery], responses={200: EstimateSerializer, **ERRORS})
    def get(self, request: Request, slug: str) -> Response:
        """The estimate at a place, with its 90% interval. 404 where no image is near."""
        query = checked(PlaceQuery, request.query_params)
        sheet = score_sheet(question := self.question(query))
        estimate = sheet.surface.at(query["lat"], query["lon"])
        if estimate is None:
            raise exceptions.NotFound("No scored image is near that place.", "nothing_near")
        figures = {name: getattr(estimate, name) for name in ("score", "low", "high")}
        run = {"run": sheet.run.pk, "outdated": Inputs(question).why_outdated(sheet.run) or None}
        return Response({"lat": query["lat"], "lon": query["lon"], **figures, **run})


def _feature(row: tuple[Any, ...]) -> dict[str, Any]:
    properties = dict(zip(COLUMNS, row, strict=True))
    point = [properties["lon"], properties["lat"]]
    geometry = None if None in point else {"type": "Point", "coordinates": point}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
