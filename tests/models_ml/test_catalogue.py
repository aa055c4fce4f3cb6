import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from models_ml.base import tensor_files
from models_ml.catalogue import embed_photos, evaluate_models, load_predictor, top_patches, train_model
from models_ml.contract import Photo, TooFewVotesError, TrainOptions, Workspace
from models_ml.photos import PhotoError, decode_photo
from models_ml.pipeline.splits import ROTATIONS, photo_folds
from scoring.base.errors import InputError
from scoring.places import Places
from tests.models_ml.scenes import as_photo, draw_street, drawn_study, jpeg, simulate_votes, study

SAFETY = np.linspace(0, 1, 30)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def data():
    return drawn_study(100, 1000)[0]


@pytest.fixture(scope="module")
def train(workspace, tmp_path_factory):
    def train(data, workspace=workspace, **options):
        return train_model(
            "rcnn-tiny", data, TrainOptions(**options), workspace, tmp_path_factory.mktemp("model")
        )

    return train


@pytest.fixture(scope="module")
def model(train, data):
    return train(data)


@pytest.fixture(scope="module")
def predictor(model, tmp_path_factory):
    return load_predictor(model.files, Workspace(tmp_path_factory.mktemp("empty"), threads=2))


@pytest.fixture(scope="module")
def unseen():
    return [jpeg(draw_street(safety, 1000 + seed)) for seed, safety in enumerate(SAFETY)]


def scores(predictions):
    return np.array([prediction.score for prediction in predictions])


def first_votes(data, count):
    return replace(data, votes=data.votes.take(np.arange(count)))


def contents(model):
    return {name: path.read_bytes() for name, path in model.files.items()}


def test_unseen_photos_get_their_planted_scores(model, predictor, unseen):
    predictions = predictor.predict(unseen)
    truth = 10 / (1 + np.exp(2 - 4 * SAFETY))
    assert np.abs(scores(predictions) - truth).mean() < 0.8
    assert all(0 < each.low < each.score < each.high < 10 and not each.unfamiliar for each in predictions)
    figures = json.loads(json.dumps(model.figures, allow_nan=False))
    assert 0.65 < figures["low"] < figures["accuracy"] < figures["high"] < 0.9


def test_two_hundred_votes_give_a_sound_model_with_figures(train, data, workspace, unseen):
    model = train(first_votes(data, 200))
    assert np.corrcoef(scores(load_predictor(model.files, workspace).predict(unseen)), SAFETY)[0, 1] > 0.85
    assert model.figures["decided_votes"] > 40


def test_votes_cast_at_random_give_scores_near_five(train, data, workspace, unseen):
    model = train(replace(data, votes=simulate_votes(np.zeros(100), 1000)))
    assert np.abs(scores(load_predictor(model.files, workspace).predict(unseen)) - 5).max() < 0.7
    assert model.figures["low"] < 0.53


def test_too_few_votes_or_photos_say_what_is_needed(train, data):
    wins = data.votes.take(np.flatnonzero(data.votes.outcome)[:60])
    with pytest.raises(InputError, match=r"at least 100 votes .* collect 40 more"):
        train(replace(data, votes=wins))
    with pytest.raises(InputError, match="at least 20 photos"):
        train(replace(data, votes=simulate_votes(np.zeros(5), 300)))
    with pytest.raises(TooFewVotesError, match="near-duplicates"):
        train(replace(data, fingerprints=[data.fingerprints[0]] * 100))


def test_test_photos_and_their_votes_change_only_the_test_figures(train, data, model):
    tested = photo_folds(data.fingerprints) >= ROTATIONS
    touched = tested[data.votes.left] | tested[data.votes.right]
    votes = replace(data.votes, outcome=np.where(touched, -data.votes.outcome, data.votes.outcome))
    photos = [
        as_photo(jpeg(draw_street(1, i))) if tested[i] else photo for i, photo in enumerate(data.photos)
    ]

    reversed_votes, other_photos = train(replace(data, votes=votes)), train(replace(data, photos=photos))

    assert reversed_votes.figures["accuracy"] == pytest.approx(1 - model.figures["accuracy"])
    for other in (reversed_votes, other_photos):
        assert other.figures["chosen"] == model.figures["chosen"]
        assert other.figures["validation_accuracy"] == model.figures["validation_accuracy"]


def test_a_crash_resumes_to_the_same_bytes_without_reading_a_photo_again(train, data, model, workspace):
    def crash(step, _share):
        if step == "Fitting all votes":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(data, replace(workspace, progress=crash))
    steps, unreadable = set(), [Photo(photo.key, pytest.fail) for photo in data.photos]
    resumed = train(
        replace(data, photos=unreadable), replace(workspace, progress=lambda step, _: steps.add(step))
    )

    assert contents(resumed) == contents(model)
    assert steps == {"Reading photos", "Fitting all votes", "Calibrating"}
    assert embed_photos(unreadable, "tiny", workspace).shape[0] == 100


def test_a_similar_model_is_not_clearly_worse(train, data, model):
    fewer = train(first_votes(data, 950), previous=model.files)
    assert not fewer.clearly_worse
    assert fewer.figures["against_previous"]["votes"] > 400
    assert contents(fewer)["extractor.safetensors"] == contents(model)["extractor.safetensors"]


def test_a_model_that_cannot_see_is_clearly_worse(train, data, model, tmp_path):
    grey = jpeg(Image.new("RGB", (64, 64), "grey"))
    blind = replace(data, photos=[Photo(photo.key, lambda: grey) for photo in data.photos])
    worse = train(blind, Workspace(tmp_path), previous=model.files)
    assert worse.clearly_worse
    assert not train(data, previous=worse.files).clearly_worse


def test_a_bad_file_has_its_error_in_its_place(predictor, unseen):
    first, junk, cut, last = predictor.predict([unseen[0], b"junk", unseen[1][:2000], unseen[-1]])
    assert isinstance(junk, PhotoError)
    assert isinstance(cut, PhotoError)
    stored = predictor.predict_stored([as_photo(unseen[0]), as_photo(unseen[-1])])
    assert scores([first, last]) == pytest.approx(scores(stored), abs=0.01)
    assert predictor.predict([]) == predictor.predict_stored([]) == []


def test_photos_unlike_the_study_are_flagged(predictor):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (50, 80, 3), np.uint8))
    pictures = [noise, Image.new("RGB", (320, 200)), Image.new("RGB", (320, 200), "red")]
    assert [each.unfamiliar for each in predictor.predict([jpeg(each) for each in pictures])] == [True] * 3


def test_an_explanation_adds_up_and_points_at_the_cause(predictor):
    picture = draw_street(1, 2000)
    picture.paste(draw_street(0, 2001).crop((160, 0, 320, 200)), (160, 0))
    [prediction] = predictor.predict([jpeg(picture)], explain=True)
    base, regions, raw = vars(prediction.explanation).values()
    assert base + regions.sum() == pytest.approx(raw)
    assert regions[:, :5].sum() > 0.3
    assert regions[:, 5:].sum() < -0.3


def test_top_patches_frame_what_voters_disliked(train, workspace):
    random = np.random.default_rng(0)
    pictures, spots = [draw_street(0.5, seed) for seed in range(60)], random.integers(30, 170, (60, 2))
    for picture, (x, y) in zip(pictures[:30], spots, strict=False):
        ImageDraw.Draw(picture).ellipse((x - 25, y - 25, x + 25, y + 25), fill="red")
    data = study([jpeg(each) for each in pictures], simulate_votes(np.repeat([-2.0, 2.0], 30), 600))

    found = json.loads(json.dumps(top_patches(train(data).files, data.photos, workspace)))

    photos = {photo.key: photo for photo in data.photos}
    assert len(found["unsafe"][0]["patches"]) == 8
    for patch in found["unsafe"][0]["patches"]:
        pixels = np.asarray(
            decode_photo(photos[patch["photo"]].read()).crop(tuple(np.multiply(patch["box"], [320, 200] * 2)))
        )
        assert ((pixels[..., 0] > 230) & (pixels[..., 1] < 30)).mean() > 0.15


def test_evaluation_has_a_row_for_each_split_or_says_why_not(data, model, workspace):
    by_photo, by_area = evaluate_models(["rcnn-tiny"], data, TrainOptions(), workspace)
    assert (by_photo["split"], by_photo["accuracy"]) == ("photo", model.figures["accuracy"])
    assert (by_area["split"], by_area["error"]) == ("area", None)
    assert by_area["accuracy"] > 0.65
    nowhere = replace(data, places=Places.unknown(100))
    rows = evaluate_models(["rcnn-tiny"], nowhere, TrainOptions(fine_tune=True), workspace)
    assert "cannot be fine-tuned" in rows[0]["error"]
    assert "position" in rows[1]["error"]
    with pytest.raises(InputError, match="Choose one of: rcnn, rcnn-fast"):
        evaluate_models(["cnn"], data, TrainOptions(), workspace)


@pytest.mark.parametrize("name", ["model.safetensors", "extractor.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-10],
        lambda content: content[:-1] + bytes([content[-1] ^ 1]),
        lambda content: content.replace(b"checksum", b"checksun"),
        lambda content: content.replace(b"kind", b"kine").replace(b"spread", b"spreae"),
    ],
)
def test_a_damaged_file_gives_a_clear_error(model, tmp_path, name, damage):
    (tmp_path / name).write_bytes(damage(model.files[name].read_bytes()))
    with pytest.raises(InputError, match=r"damaged.*train the model again"):
        load_predictor({**model.files, name: tmp_path / name}, Workspace(tmp_path))


def test_a_newer_format_asks_for_an_upgrade(model, workspace, monkeypatch):
    monkeypatch.setattr(tensor_files, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="Upgrade CitySAFE"):
        load_predictor(model.files, workspace)


def test_a_damaged_live_model_does_not_block_its_replacement(train, data, model, tmp_path):
    assert not train(
        first_votes(data, 200), previous=dict.fromkeys(model.files, tmp_path / "gone")
    ).clearly_worse
