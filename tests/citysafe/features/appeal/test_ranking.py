import csv
import io
import re
from functools import partial

import pytest
from django.core.files.storage import default_storage

from citysafe.console.cleanup_jobs import delete_unused_uploads
from citysafe.models import AppealRanking, Job, UploadPart
from models_ml.appeal import flickr, ranking
from tests.builders import add_images, jpeg, staff_client
from tests.citysafe.console.pages import agree, drop, finish_jobs, send, url
from tests.citysafe.features.appeal.tracks import DAY, START_S, gpx, iso, write
from tests.models_ml.appeal.standin import KEY, flickr_photo, flickr_with

TRACES = {"home.gpx": gpx(38.7, range(30)), "trip.gpx": gpx(39.5, [40])}
PHOTOS = (
    f"id,lat,lon,date\nhome,38.7,-9.14,{iso(START_S + DAY)}\n=trip,39.5,-9.14,{iso(START_S + 40 * DAY)}\n"
)


@pytest.fixture
def appeal(cli, tmp_path):
    traces = write(tmp_path / "traces", TRACES | {"photos.csv": f"timestamp\n{iso(START_S + 40 * DAY)}\n"})
    return partial(cli, "appeal", "--traces", traces)


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text))]


def test_with_no_counts_the_rare_place_comes_first(appeal, tmp_path):
    done = appeal("--photos", write(tmp_path, {"p.csv": PHOTOS + "nowhere,,,\n"}) / "p.csv")
    assert column(done.stdout, "id") == ["'=trip", "home"]
    assert "with no training" in done.stderr
    assert "not ranked: 1" in done.stderr


def test_pixels_are_learned_and_the_report_compares_the_features(appeal, tmp_path, monkeypatch):
    monkeypatch.setattr(ranking, "evaluate", partial(ranking.evaluate, repeats=1))
    rows = [f"{n}.jpg,38.7,-9.14,{n},100" for n in range(56)] + [
        "bright.jpg,38.7,-9.14,,",
        "gone.jpg,38.7,-9.14,,",
    ]
    photos = {f"photos/{n}.jpg": jpeg(n, brightness=40 + 3 * n) for n in range(56)} | {
        "photos/30.jpg": "damaged"
    }
    table = "\n".join(["file,lat,lon,favorites,views", *rows])
    write(tmp_path, photos | {"bright.jpg": jpeg(99, brightness=210), "p.csv": table})
    done = appeal("--photos", tmp_path / "p.csv", "--report", tmp_path / "report.html")
    order = column(done.stdout, "id")
    assert max(order.index("bright"), order.index("55")) < 20 < 40 < order.index("0")
    assert "by event and visual features" in done.stderr
    assert "only their event features rank: 2" in done.stderr
    assert "only their places were compared" in done.stderr
    report = (tmp_path / "report.html").read_text()
    rho = {name: float(value) for name, value in re.findall(r"(visual|event|combined) (-?\d\.\d+) ±", report)}
    assert min(rho["visual"], rho["combined"]) > 0.7 > abs(rho["event"])
    assert all(words in report for words in ("Precision and recall", "Ranked highest"))


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("id,lat,lon,favourites,views\na,38.7,-9.1,50,3\n", "is more than the photo's views"),
        ("id,lat,lon,views\na,38.7,-9.1,3\n", "no column called favourites"),
        ("id,lat,lon\na,38.7,-9.1\na,38.8,-9.1\n", "row 3, column “id”: “a” is on an earlier row"),
        ("id,lat,lon\na,38.7,-9.1\nTotal,38.7,-9.1\n", "summary row"),
        ("id,place\na,Lisbon\n", "no column called lat, lon"),
    ],
)
def test_a_bad_table_is_refused(appeal, tmp_path, table, says):
    done = appeal("--photos", write(tmp_path, {"p.csv": table}) / "p.csv")
    assert (done.exit_code, done.stdout) == (1, "")
    assert says in done.stderr


def test_flickr_finds_photos_near_events_or_fills_a_table(appeal, tmp_path, monkeypatch):
    assert "CITYSAFE_FLICKR_KEY" in appeal("--flickr").stderr
    monkeypatch.setattr(flickr, "Flickr", partial(flickr.Flickr, pause_s=0))
    photos = [
        flickr_photo(1, 38.7005, -9.14, START_S),
        flickr_photo(2, 38.702, -9.14, START_S, count_faves="4"),
    ]
    photos.append(flickr_photo(3, 39.5, -9.14, START_S + 40 * DAY, datetakenunknown="1"))
    with flickr_with(photos) as server:
        monkeypatch.setenv("CITYSAFE_FLICKR_URL", server.url)
        monkeypatch.setenv("CITYSAFE_FLICKR_KEY", KEY)
        found = appeal("--flickr")
        table = write(tmp_path, {"p.csv": "id,lat,lon\n2,38.702,-9.14\n"}) / "p.csv"
        filled = appeal("--flickr", "--photos", table)
    assert sorted(column(found.stdout, "id")) == ["1", "3"]
    assert "not endorsed" in found.stderr
    assert column(filled.stdout, "appeal") == ["0.1"]


def test_the_console_ranks_shows_editors_alone_and_deletes(study, django_capture_on_commit_callbacks):
    editor, viewer = staff_client(study), staff_client(study, "viewer")
    assert "31 events of 1 person" in drop(editor, study, "traces", TRACES).result["summary"]
    assert not UploadPart.objects.exists()
    drop(editor, study, "appeal", {"p.csv": PHOTOS.encode()})
    assert "Ranked 2 photos" in editor.get(url(study, "appeal")).text
    assert "How often events repeat" in editor.get(url(study, "appeal-report")).text
    add_images(study, 3)
    agree(editor.post(url(study, "appeal"), {"images": ""}))
    assert finish_jobs().state == Job.State.DONE
    ranked = editor.get(url(study, "appeal-ranking")).getvalue().decode()
    assert sorted(column(ranked, "id")) == ["i0", "i1", "i2"]
    for page in ("appeal", "appeal-ranking", "appeal-report"):
        assert viewer.get(url(study, page)).status_code == 403
    kept = AppealRanking.objects.values_list("file", "events__file").get()
    with django_capture_on_commit_callbacks(execute=True):
        agree(editor.post(url(study, "delete-events")))
    assert not any(map(default_storage.exists, kept))


def test_traces_are_deleted_when_their_import_fails_or_is_killed(study, django_capture_on_commit_callbacks):
    editor = staff_client(study)
    send(editor, study, "traces", {"log.csv": b"lat,lon,time\n38.7,-9.1,01/02/2022 10:00\n"})
    stored = UploadPart.objects.get().file
    with django_capture_on_commit_callbacks(execute=True):
        failed = finish_jobs()
    assert "could be more than one date" in failed.error
    assert "--date-order" not in failed.error
    assert not default_storage.exists(stored)
    page = editor.get(url(study, "job", failed.pk)).text
    assert ("deleted from the server" in page, "Try " in page) == (True, False)
    send(editor, study, "traces", TRACES)
    delete_unused_uploads()
    assert UploadPart.objects.exists()
    Job.objects.update(state=Job.State.FAILED)
    delete_unused_uploads()
    assert not UploadPart.objects.exists()


def test_more_traces_keep_the_ranking_and_mark_it(study):
    editor = staff_client(study)
    drop(editor, study, "traces", TRACES)
    drop(editor, study, "appeal", {"p.csv": PHOTOS.encode()})
    ranked = editor.get(url(study, "appeal-ranking")).getvalue()
    assert "out of date" not in editor.get(url(study, "appeal")).text
    assert (
        "The ranking is kept" in drop(editor, study, "traces", {"b.gpx": gpx(41, [90])}).result["notes"][-1]
    )
    assert editor.get(url(study, "appeal-ranking")).getvalue() == ranked
    for page in ("appeal", "appeal-report"):
        assert "the traces have changed" in editor.get(url(study, page)).text
