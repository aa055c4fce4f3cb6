"""No file brings in another, and no reply leads to a private address. All servers here are the tests' own."""

import json
import sqlite3
import stat
import zipfile
from contextlib import closing

import pytest
import shapely

from models_ml.contract import no_progress
from scoring.base import http
from scoring.base.errors import InputError
from survey.imagery.fetching import Fetcher
from tests.builders import jpeg
from tests.citysafe.features.maps.mapped import WEST, geojson
from tests.scoring.servers import HASTY, in_turn, serving
from tests.security.oversized import zipped
from tests.security.samples import IMPORTERS, STREET, layer_file, shapefile_parts
from tests.survey.importing.inputs import write

SHAPES = {"images": shapely.Point(-9.1, 38.7), "streets": STREET, "districts": WEST, "areas": WEST}


def run(kind, study, path):
    return IMPORTERS[kind](study, path, progress=no_progress)


@pytest.mark.parametrize("kind", SHAPES)
def test_a_format_that_points_elsewhere_is_not_read_under_any_name(study, tmp_path, kind):
    private = layer_file(tmp_path / "private.gpkg", SHAPES[kind])
    with serving(in_turn((200, private.read_bytes()))) as elsewhere:
        for target in (private, f"/vsicurl/{elsewhere.url}/private.gpkg"):
            layer = f"<OGRVRTLayer name='private'><SrcDataSource>{target}</SrcDataSource></OGRVRTLayer>"
            pipeline = {"type": "gdal_streamed_alg", "command_line": f"gdal vector pipeline ! read {target}"}
            for pointer in (f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>", json.dumps(pipeline)):
                named = dict.fromkeys(("a.gpkg", "a.shp", "a.geojson", "a.csv"), pointer)
                disguised = {"b.gpkg": f"SQLi{pointer}", "a.zip": zipped({"a.shp": pointer})}
                for name, content in (named | disguised).items():
                    with pytest.raises(InputError):
                        run(kind, study, write(tmp_path, f"upload/{name}", content))
    assert not elsewhere.requests
    assert run(kind, study, private)


@pytest.mark.parametrize("kind", SHAPES)
def test_a_coordinate_system_names_no_file_or_address(study, tmp_path, kind):
    private = write(tmp_path, "private", "<degrees> +proj=longlat +datum=WGS84 <>")
    with serving(in_turn((200, b"+proj=longlat +datum=WGS84"))) as elsewhere:
        for crs in (
            {"type": "name", "properties": {"name": f"+init={private}:degrees"}},
            {"type": "name", "properties": {"name": f"+proj=longlat +ellps=WGS84 +nadgrids=@{private}"}},
            {"type": "name", "properties": {"name": elsewhere.url}},
        ):
            document = geojson([SHAPES[kind]], name=["a"]) | {"crs": crs}
            with pytest.raises(InputError, match="unknown coordinate system"):
                run(kind, study, write(tmp_path, "a.geojson", json.dumps(document)))
    assert not elsewhere.requests


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE a RENAME TO b; CREATE VIEW a AS SELECT * FROM b",
        "ALTER TABLE a ADD COLUMN c TEXT GENERATED ALWAYS AS (hex(zeroblob(1000)))",
    ],
)
def test_a_geopackage_gives_only_what_it_stores(study, tmp_path, kind, change):
    with closing(sqlite3.connect(path := layer_file(tmp_path / "a.gpkg", SHAPES[kind]))) as database:
        database.executescript(change)
    with pytest.raises(InputError):
        run(kind, study, path)


def test_a_link_in_a_zip_is_not_followed(study, tmp_path):
    private = write(tmp_path, "private.jpg", jpeg(1))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        link = zipfile.ZipInfo("a.jpg")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, str(private))
    with pytest.raises(InputError, match="is not a JPEG"):
        run("images", study, tmp_path / "a.zip")


@pytest.mark.parametrize("kind", ["images", "traces", "classes"])
@pytest.mark.parametrize(
    "name", ["../a.png", "..\\a.png", "{}/a.png", "C:a.png", "a" * 300, "a/" * 3000 + "a"]
)
def test_a_zip_unpacks_nothing_outside_itself(study, tmp_path, kind, name):
    with pytest.raises(InputError, match=r"outside the zip|too long"):
        run(kind, study, write(tmp_path, "a.zip", zipped({name.format(tmp_path): b"a"})))
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_a_zipped_shapefile_is_read_from_the_zip_whatever_its_path(study, tmp_path):
    parts = {f"../../{name}": content for name, content in shapefile_parts(tmp_path, STREET).items()}
    assert run("streets", study, write(tmp_path, "upload/a.zip", zipped(parts)))


def test_a_provider_cannot_point_to_another_port_of_its_own_private_host():
    with (
        serving(in_turn((200, b"inner"))) as inner,
        serving(in_turn((302, b"", {"Location": inner.url}))) as provider,
    ):
        for link in (inner.url, provider.url):
            with pytest.raises(http.ServiceError, match="private address"):
                Fetcher("test", provider.url, 1000).download(link)
    assert not inner.requests


def test_other_services_are_not_followed_at_all_and_their_replies_are_capped(monkeypatch):
    monkeypatch.setattr(http, "MOST_REPLY_BYTES", 2**20)
    with serving(in_turn((200, {}))) as inner:
        with serving(in_turn((302, b"", {"Location": inner.url}), (200, bytes(2**20 + 1)))) as service:
            for words in ("HTTP 302", "limit of 1 MB"):
                with pytest.raises(http.ServiceError, match=words):
                    http.request_json("OSRM", service.url, retry_policy=HASTY)
        assert not inner.requests
