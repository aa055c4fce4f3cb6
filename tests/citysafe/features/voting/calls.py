from django.test import Client

from citysafe.models import Token


class Api:
    """One caller of a study's API, with cookies of its own."""

    def __init__(self, study, token=None, client=None):
        self.base = f"/api/v1/studies/{study.slug}/"
        self.client = client or Client(enforce_csrf_checks=True)
        self.headers = {"Authorization": f"Token {token}"} if token else {}

    @classmethod
    def voter(cls, study):
        api = cls(study)
        assert api.post("voters/", consent=True).status_code == 201
        return api

    @classmethod
    def with_token(cls, study, **rights):
        return cls(study, Token.issue(study, "test", **rights))

    def get(self, path, headers=None, **query):
        return self.client.get(self.base + path, query or None, headers=self.headers | (headers or {}))

    def post(self, path, **body):
        return self.client.post(self.base + path, body, "application/json", headers=self.headers)

    def upload(self, path, **files):
        return self.client.post(self.base + path, files, headers=self.headers)

    def pair(self):
        return self.get("pair/").json()

    def vote(self, pair, choice="left", **more):
        return self.post("votes/", token=pair["token"], choice=choice, **more)


def refusal(response):
    error = response.json()["error"]
    assert error["message"]
    return response.status_code, error["code"], error["field"]
