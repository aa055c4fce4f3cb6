import pytest

from citysafe.features.scores.runs import score_question
from scoring.problem import Options
from survey.studies import create_study
from tests.builders import add_images, add_votes, settle, staff_client
from tests.citysafe.features.voting.calls import Api, refusal


@pytest.fixture
def reader(study):
    add_images(study, 20, photos=False)
    study.images.create(name="nowhere")
    add_votes(study, 300)
    settle()
    return Api.with_token(study)


def ids(response):
    return [feature["properties"]["id"] for feature in response.json()["features"]]


def test_scores_are_geojson_with_null_for_what_is_missing(reader):
    first, *_, last = reader.get("scores/").json()["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [-9.1, 38.7]}
    assert first["properties"]["low"] < first["properties"]["score"] < 5
    assert (last["geometry"], last["properties"]["lat"], last["properties"]["predicted"]) == (
        None,
        None,
        None,
    )


def test_a_box_selects_by_position(reader):
    assert ids(reader.get("scores/", bbox="-9.0985,38,-9.0965,39")) == ["i2", "i3"]
    assert ids(reader.get("scores/", bbox="170,38,-9.0995,39")) == ["i0"]
    for box in ("1,2,3", "a,b,c,d", "0,5,1,4", "nan,0,1,1"):
        assert refusal(reader.get("scores/", bbox=box)) == (400, "invalid", "bbox")


def test_the_etag_and_paging_stay_with_one_run(study, reader):
    page = reader.get("scores/", limit=15)
    unchanged = {"If-None-Match": page["ETag"]}
    assert reader.get("scores/", headers=unchanged, limit=15).status_code == 304
    add_votes(study, 5, seed=1)
    settle()
    assert reader.get("scores/", headers=unchanged, limit=15).status_code == 200
    rest = reader.client.get(page.json()["next"], headers=reader.headers)
    assert (rest.json()["run"], rest.json()["next"], len(ids(rest))) == (page.json()["run"], None, 6)


def test_a_place_has_an_estimate_only_near_images(reader):
    estimate = reader.get("scores/at/", lat=38.7001, lon=-9.0825).json()
    assert estimate["low"] < estimate["score"] < estimate["high"]
    assert estimate["score"] > 6
    assert refusal(reader.get("scores/at/", lat=48, lon=2)) == (404, "nothing_near", None)
    assert refusal(reader.get("scores/at/", lat=91, lon=2)) == (400, "max_value", "lat")
    assert refusal(reader.get("scores/at/", lat=1, lon="nan"))[::2] == (400, "lon")


def test_before_any_run_there_are_no_features(study):
    assert ids(Api.with_token(study).get("scores/")) == []


def test_results_are_private_until_published(study, reader):
    assert Api(study).get("scores/").status_code == 401
    assert Api(study, "wrong").get("scores/").status_code == 401
    outsider = Api(study, Api.with_token(create_study("other")).headers["Authorization"].split()[1])
    assert outsider.get("scores/").status_code == 403
    assert Api(study, client=staff_client(study, "viewer")).get("scores/").status_code == 200

    study.results_public = True
    study.save()
    trial = score_question(study.question(), "wins", Options(), publish=False)
    assert Api(study).get("scores/").status_code == 200
    assert Api(study).get("scores/", run=trial.pk).status_code == 403
    assert reader.get("scores/", run=trial.pk).json()["method"] == "wins"


def test_exports_need_an_editor_or_an_export_token(study, reader):
    study.results_public = True
    study.save()
    callers = [Api(study), reader, Api(study, client=staff_client(study, "viewer"))]
    assert [caller.get("export/votes.csv").status_code for caller in callers] == [401, 403, 403]
    for caller in (Api.with_token(study, may_export=True), Api(study, client=staff_client(study))):
        export = caller.get("export/votes.csv", headers={"Accept": "text/csv"})
        assert export.getvalue().count(b"\n") == 301
    assert caller.get("export/scores.csv").getvalue().count(b"\n") == 22
    assert refusal(caller.get("export/votes.exe"))[0] == 404


def test_a_revoked_token_stops_working(reader, cli):
    cli("token", "revoke", "test", "--study", "town")
    assert reader.get("scores/").status_code == 401
