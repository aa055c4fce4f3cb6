"""Voting as it is usually written, on the site's own server, middleware and database.

It gets every break: tables of its own with few columns, no authentication, no rate limit, and no check that
a pair was served, or served before.
"""

import multiprocessing
import signal
import sys

import django
from django.conf import settings

django.setup()
from django.db import connection, models
from django.http import FileResponse, HttpRequest
from django.urls import path
from rest_framework import generics, serializers, views
from rest_framework.response import Response

from citysafe.runtime.supervisor import listen
from citysafe.web.server import serve_site


class Row(models.Model):
    class Meta:
        abstract = True
        app_label = "usual"


class Image(Row):
    url = models.CharField(max_length=100)


class Voter(Row):
    consent = models.BooleanField()


class Vote(Row):
    voter = models.ForeignKey(Voter, models.CASCADE)
    left = models.ForeignKey(Image, models.CASCADE, related_name="+")
    right = models.ForeignKey(Image, models.CASCADE, related_name="+")
    choice = models.CharField(max_length=5, choices={name: name for name in ("left", "right", "equal")})
    response_ms = models.IntegerField()
    voted_at = models.DateTimeField(auto_now_add=True)


class VoterSerializer(serializers.ModelSerializer):
    class Meta:
        model = Voter
        fields = ["id", "consent"]


class VoteSerializer(serializers.ModelSerializer):
    class Meta:
        model = Vote
        fields = ["left", "right", "choice", "response_ms"]


def random_pair() -> dict[str, object]:
    left, right = Image.objects.order_by("?").values("id", "url")[:2]
    return {"left": left, "right": right}


class Voters(generics.CreateAPIView):
    authentication_classes = ()
    serializer_class = VoterSerializer

    def post(self, request: views.Request) -> Response:
        response = self.create(request)
        response.set_cookie("voter", response.data["id"])
        return response


class Pairs(views.APIView):
    authentication_classes = ()

    def get(self, request: views.Request) -> Response:
        return Response(random_pair())


class Votes(views.APIView):
    authentication_classes = ()

    def post(self, request: views.Request) -> Response:
        serializer = VoteSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        serializer.save(voter_id=int(request.COOKIES["voter"]))
        return Response({"next": random_pair()}, 201)


def photo(_request: HttpRequest, key: str) -> FileResponse:
    """The stored JPEG, as it is."""
    return FileResponse((settings.DATA_DIR / "photo.jpg").open("rb"))


urlpatterns = [
    path("photos/<key>.jpg", photo),
    path("usual/voters/", Voters.as_view()),
    path("usual/pair/", Pairs.as_view()),
    path("usual/votes/", Votes.as_view()),
]


def main(port: str, images: str) -> None:
    if Image._meta.db_table not in connection.introspection.table_names():
        with connection.schema_editor() as editor:
            for model in (Image, Voter, Vote):
                editor.create_model(model)
        Image.objects.bulk_create(Image(url=f"/photos/{number:032x}.jpg") for number in range(int(images)))
    connection.close()
    settings.ROOT_URLCONF, listener = __name__, listen("127.0.0.1", int(port))
    fork = multiprocessing.get_context("fork")
    for _ in range(settings.WEB_PROCESSES):
        fork.Process(target=serve_site, args=[listener], daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # which ends them too
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
