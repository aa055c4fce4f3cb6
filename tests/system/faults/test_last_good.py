"""Scores, embeddings and models keep serving when their files are damaged or their processes die."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.builders import jpeg
from tests.servers import wait_for
from tests.system.faults.processes import in_role, kill, wait_until_gone
from tests.system.faults.town import PlantedJob, Town


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    with Town(tmp_path_factory.mktemp("damaged"), method="ordinal") as town:
        for seed in (0, 1):
            town.ask("add_votes", 200, seed)
            town.ask("train")
            wait_until_idle(town)
        yield town


def wait_until_idle(town):
    def is_idle():
        question = town.ask("rows", "survey.Question", {})[0]
        current = town.rows("ScoreRun", published=True, revision=question["revision"])
        return current and town.rows("Embeddings") and not town.rows("Job", state__in=["queued", "running"])

    wait_for(is_idle, "the site to be idle", seconds=300)
    assert not town.rows("Job", state="failed"), town.logs()


def damage(town, name):
    """A few wrong bytes all over, as from a failing disk. The size stays."""
    path = town.folder / "data" / "files" / name
    content = bytearray(path.read_bytes())
    content[200::97] = bytes(byte ^ 0xFF for byte in content[200::97])
    path.write_bytes(content)


def predict(town, **query):
    return town.reader.post("predict/", params=query, files={"image": jpeg(900)})


def test_damaged_scores_give_way_to_the_run_before_and_are_made_again(town):
    good, bad = town.rows("ScoreRun", was_published=True)[-2:]
    damage(town, bad["file"])
    served = town.reader.get("scores/").json()
    assert (served["run"], len(served["features"])) == (good["id"], 60)
    wait_for(lambda: town.reader.get("scores/").json()["run"] > bad["id"], "new scores")
    refusal = town.reader.get("scores/", params={"run": bad["id"]})
    assert (refusal.status_code, "is damaged" in refusal.text) == (503, True)


def test_damaged_embeddings_and_predictions_are_made_again(town):
    wait_until_idle(town)
    [embeddings], [model] = town.rows("Embeddings"), town.rows("Model", live=True)
    damage(town, embeddings["file"])
    damage(town, model["predictions_file"])
    town.ask("add_votes", 1, 2)
    wait_for(lambda: town.scored_votes() == 401, "scores of the new vote")

    def predicted():
        return all(
            row["predicted"] for row in csv.DictReader(io.StringIO(town.reader.get("export/scores.csv").text))
        )

    wait_for(lambda: predicted() and town.rows("Embeddings", pk__gt=embeddings["id"]), "both files")
    wait_until_idle(town)


def test_a_damaged_model_gives_way_to_the_one_before_and_is_trained_again(town):
    good, bad = town.rows("Model")
    assert bad["live"]
    damage(town, bad["files"]["model.safetensors"])
    assert predict(town).json()["model"] == f"rcnn-tiny-v{good['id']}"
    assert "Its files are missing or damaged." in town.page("models/").text
    wait_for(lambda: predict(town).json()["model"] == f"rcnn-tiny-v{bad['id'] + 1}", "a new model")


def test_the_live_model_serves_while_its_successors_training_is_killed_and_resumes(town):
    wait_until_idle(town)
    live, training = predict(town).json(), PlantedJob(town, "train.pausing")
    kill(training.started())
    assert predict(town).json() == live
    training.pass_45_seconds()
    assert training.finish() == 2
    assert predict(town).json()["model"] == training.row()["result"]["model"] != live["model"]


def test_a_busy_or_killed_predictor_turns_callers_away_without_logging_errors(town):
    kill(in_role(town.server, "inference"))
    wait_for(lambda: "The inference process ended" in town.logs(), "it to be started again")
    logged = town.logs()
    with ThreadPoolExecutor(14) as callers:
        statuses = set(callers.map(lambda _: predict(town).status_code, range(28)))
    assert statuses == {200, 503}
    assert town.logs() == logged
    assert "Traceback" not in logged


def test_sigterm_keeps_the_predictor_until_the_last_request_is_answered(town):
    worker = in_role(town.server, "cpu")
    with town.half_sent(town.reader, "predict/", files={"image": jpeg(900)}) as finish:
        town.server.terminate()
        wait_until_gone([worker])
        assert finish() == 200
    assert town.server.wait(60) == 0
