import shutil

import numpy as np
import pytest

from citysafe.features.appeal.columns import ReadOptions
from citysafe.features.appeal.event_features import study_event_features
from citysafe.features.appeal.traces import read_events
from citysafe.models import TraceEvents
from scoring.base.errors import InputError
from survey.storage import files
from tests.builders import add_images, staff_client
from tests.citysafe.console.pages import drop
from tests.citysafe.features.appeal.tracks import DAY, START_S, gpx, iso, write


@pytest.mark.parametrize(
    ("names", "people"),
    [
        (["a.gpx", "b.gpx"], 1),
        (["ana/a.gpx", "ana/2022/b.gpx", "ben/a.gpx"], 2),
        (["Data/000/Trajectory/a.gpx", "Data/001/Trajectory/a.gpx"], 2),
        (
            [
                "Takeout/Location History/a.gpx",
                "Takeout/Location History/Semantic Location History/2021/a.gpx",
            ],
            1,
        ),
        (["ana/Takeout/a.gpx", "ben/Takeout/a.gpx", "c.gpx"], 3),
    ],
)
def test_who_is_one_person_in_a_folder_and_its_zip(tmp_path, names, people):
    contents = {name: gpx(38.7, [day]) for day, name in enumerate(names)}
    folder = write(tmp_path / "traces", contents | {"guide.pdf": "x", "Settings.json": "{}"})
    shutil.make_archive(tmp_path / "packed", "zip", folder)
    for path in (folder, tmp_path / "packed.zip"):
        events = read_events(path).events
        assert (events.people, len(events)) == (people, len(names))


def test_a_table_names_its_people_across_parts_and_photos_find_them(tmp_path, monkeypatch):
    monkeypatch.setattr("survey.tables.reading.CHUNK_ROWS", 2)
    rows = [f"{who};38,7;-9,14;{START_S + day * DAY}" for day in range(20) for who in ("ana", "ben")]
    taken = [f"ben,{iso(START_S + DAY + late)}" for late in (0, 60, 9000)]
    photos = "\n".join(["user,taken_at", *taken, "eve,2001-01-01"])
    write(
        tmp_path,
        {"log.csv": "\n".join(["User ID;Latitude;Longitude;Time", *rows, "ana;;;"]), "photos.csv": photos},
    )
    found = read_events(tmp_path)
    assert set(found.events.repetitions) == {20}
    assert found.events.photos.tolist() == [0] * 21 + [2] + [0] * 18
    assert all(words in " ".join(found.notes) for words in ("1 point with no", "“eve”", "1 of the owners' 3"))


@pytest.mark.parametrize(
    "time",
    [
        "2022-01-05 11:00",
        "2022-01-05T11:00:00",
        "5.1.2022 11:00",
        "2022-01-05T10:00:00Z",
        "2022-01-05 12:00:00+02:00",
        "2022-01-05 05:00 -0500",
        START_S,
        START_S * 1000,
    ],
)
def test_a_time_zone_applies_only_to_times_that_name_none(tmp_path, time):
    write(tmp_path, {"log.csv": f"lat,lon,timestamp\n38.7,-9.14,{time}\n"})
    found = read_events(tmp_path / "log.csv", reading=ReadOptions(time_zone="Europe/Zurich"))
    assert found.events.start_s.tolist() == [START_S]


@pytest.mark.parametrize(
    ("contents", "says"),
    [
        (
            {"a.gpx": gpx(38.7, range(9)), "b.gpx": gpx(41.1, range(9)), "c.gpx": gpx(45, range(9))},
            "two places at once",
        ),
        ({"ana/a.gpx": gpx(38.7, [0]), "ben/a.gpx": "<gpx>"}, "ben/a.gpx is not GPX"),
        ({"a.csv": "lat,lon\n38.7,-9.14\n"}, "no column called timestamp"),
        ({"a.pdf": "x"}, "holds no trace"),
        (
            {
                "ana/a.gpx": gpx(38.7, [0]),
                "ben/a.gpx": gpx(38.7, [0]),
                "photos.csv": "timestamp\n2022-01-05\n",
            },
            "column called person",
        ),
    ],
)
def test_refusals_name_the_cause(tmp_path, contents, says):
    with pytest.raises(InputError, match=says):
        read_events(write(tmp_path, contents))


def test_the_real_tracks_import_and_the_one_without_times_says_so(study, cli, shared_data):
    refused = cli("import", "traces", "town", shared_data / "traces" / "cerknicko-without-times.gpx")
    assert refused.exit_code == 1
    assert "of its 296 points, and events need times" in refused.stderr
    for _ in range(2):
        done = cli("import", "traces", "town", shared_data / "traces")
        assert "4 events of 1 person" in done.stdout
    assert "Passed over: cerknicko-without-times.gpx has no readable time" in done.stderr
    assert "before 1980" in done.stderr


def test_a_study_keeps_events_alone_and_gives_its_images_features(study, cli, tmp_path):
    add_images(study, 3, photos=False)
    study.images.filter(name="i1").update(lat=None, lon=None)
    assert study_event_features(study) is None
    write(tmp_path, {"ana.gpx": gpx(38.7, range(12)), "ben.gpx": gpx(38.9, [0])})
    cli("import", "traces", "town", tmp_path / "ana.gpx")
    assert "13 events of 2 people" in cli("import", "traces", "town", tmp_path / "ben.gpx").stdout
    stored = files.read_arrays(TraceEvents.objects.get().file)
    assert {(len(values), values.dtype.kind in "if") for values in stored.values()} == {(13, True)}
    ids, features = study_event_features(study)
    assert ids.tolist() == [study.images.get(name=name).pk for name in ("i0", "i2")]
    assert (features != 0).tolist() == [[True] * 2 + [False] * 6] * 2
    assert np.isfinite(features).all()
    assert "1 event of 1 person" in cli("import", "traces", "town", tmp_path / "ben.gpx", "--replace").stdout


@pytest.mark.parametrize(
    ("first", "later", "dropped", "people"),
    [
        (["all/ana/a.gpx", "all/ben/a.gpx"], ["all/ana/b.gpx"], "all", 2),
        (["all/ana/a.gpx", "all/ben/a.gpx"], ["all/ana/b.gpx"], "all/ana", 2),
        (["all/ana/a.gpx", "all/ben/a.gpx"], ["all/ana/b.gpx"], "all/ana/b.gpx", 2),
        (["all/ana/a.gpx", "all/ben/a.gpx"], ["june/ana/b.gpx", "june/eve/b.gpx"], "june", 3),
        (["all/ana/a.gpx", "all/ben/a.gpx"], ["ana/2021/b.gpx", "ana/2022/b.gpx"], "ana", 2),
        (["all/ana/a.gpx", "all/ben/a.gpx"], ["all/eve/b.gpx"], "all", 3),
        (["ana/a.gpx"], ["ana/b.gpx"], "ana", 1),
        (["ana/a.gpx"], ["all/ana/b.gpx", "all/ben/b.gpx"], "all", 2),
        (["all/ana/a.gpx"], ["all/ben/b.gpx"], "all", 2),
        (["ana/gps/a.gpx"], ["ben/gps/b.gpx"], "ben", 2),
    ],
)
def test_a_later_track_joins_the_person_whose_folder_it_is_in(
    study, cli, tmp_path, first, later, dropped, people
):
    days = iter(range(9))
    for step, names, path in (("1", first, first[0].split("/")[0]), ("2", later, dropped)):
        write(tmp_path / step, {name: gpx(38.7, [next(days)]) for name in names})
        said = cli("import", "traces", "town", tmp_path / step / path).stdout
    assert f"{len(first) + len(later)} events of {people} pe" in said
    assert "ana" not in str(TraceEvents.objects.get().people)


def test_the_console_knows_people_by_name_unless_they_were_elsewhere_at_the_time(study):
    editor = staff_client(study)

    def log(lat, day):
        return {"log.csv": f"person,lat,lon,timestamp\n7,{lat},-9.14,{START_S + day * DAY}\n".encode()}

    drop(editor, study, "traces", log(38.7, 0))
    assert "2 events of 1 person" in drop(editor, study, "traces", log(38.7, 1)).result["summary"]
    assert "3 events of 2 people" in drop(editor, study, "traces", log(41.1, 1)).result["summary"]
    for day in (2, 4):
        loose = drop(editor, study, "traces", {"a.gpx": gpx(40, [day]), "b.gpx": gpx(40, [day + 1])})
    assert "7 events of 4 people" in loose.result["summary"]
