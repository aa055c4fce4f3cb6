import io
import shutil
from urllib.parse import parse_qs

import numpy as np
import osmium
import pyogrio
import pyproj
import pytest
import shapely

from scoring.base.errors import InputError
from scoring.distances.network import StreetNetwork
from scoring.distances.osm import fetch_streets
from scoring.distances.osm_tags import walkable
from scoring.distances.streets import read_streets
from scoring.distances.walking import WalkingNeighbours
from tests.scoring.distances.towns import BANKS, BRIDGE, feature, lon_lat, network_of, write_geojson
from tests.scoring.servers import HASTY, in_turn, serving
from tests.scoring.studies import links, places_at

STREETS = [*BANKS, BRIDGE]
MOTORWAY = [(400, 0), (400, 150)]
CLASSES = ["residential", "residential", "footway", "motorway"]
EXPECTED = network_of(*STREETS).digest
BBOX = -9.11, 38.69, -9.09, 38.71


def write_layer(path, lines, crs="EPSG:4326", layer=None, **columns):
    project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    shapes = [shapely.linestrings(*project(*np.transpose(lon_lat(line)))) for line in lines]
    values = [np.array(column, object) for column in columns.values()]
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), values, [*columns], crs=crs, layer=layer, geometry_type="LineString"
    )
    return path


def osm_elements():
    points = list(dict.fromkeys(point for line in [*STREETS, MOTORWAY] for point in line))
    nodes = [
        {"type": "node", "id": i + 1, "lat": lat, "lon": lon} for i, (lon, lat) in enumerate(lon_lat(points))
    ]
    ways = [
        {
            "type": "way",
            "id": i + 1,
            "nodes": [points.index(point) + 1 for point in line],
            "tags": {"highway": kind},
        }
        for i, (line, kind) in enumerate(zip([*STREETS, MOTORWAY], CLASSES, strict=True))
    ]
    return [*nodes, *ways, {"type": "way", "id": 9, "nodes": [1, 4], "tags": {"waterway": "river"}}]


def write_osm(path, elements):
    with osmium.SimpleWriter(path) as writer:
        for each in elements:
            if each["type"] == "node":
                writer.add_node(osmium.osm.mutable.Node(id=each["id"], location=(each["lon"], each["lat"])))
            else:
                writer.add_way(osmium.osm.mutable.Way(id=each["id"], nodes=each["nodes"], tags=each["tags"]))
    return path


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson"])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3763", "EPSG:3035"])
def test_line_files_in_any_coordinate_system_give_the_same_streets(tmp_path, name, crs):
    path = write_layer(tmp_path / name, [*STREETS, MOTORWAY], crs, HIGHWAY=CLASSES)
    assert read_streets(path).digest == EXPECTED


@pytest.mark.parametrize("name", ["a.osm", "a.osm.pbf", "a.osm.gz", "a.osm.bz2"])
def test_osm_files_give_the_same_streets(tmp_path, name):
    path = write_osm(tmp_path / name, osm_elements())
    assert read_streets(path.rename(tmp_path / name.upper())).digest == EXPECTED


def test_an_editors_osm_file_with_new_and_unsorted_nodes(tmp_path):
    elements = osm_elements()[::-1]
    for each in elements:
        each.update(id=-each["id"], nodes=[-node for node in each.get("nodes", [])])
    assert read_streets(write_osm(tmp_path / "a.osm", elements)).digest == EXPECTED


def test_a_clipped_way_is_not_joined_over_its_missing_node(tmp_path):
    path = write_osm(
        tmp_path / "a.osm", [each for each in osm_elements() if (each["type"], each["id"]) != ("node", 2)]
    )
    assert read_streets(path).digest == network_of(BANKS[1]).digest


def test_a_bare_or_zipped_shapefile_is_read_whole(tmp_path):
    (tmp_path / "in").mkdir()
    path = write_layer(tmp_path / "in" / "a.shp", STREETS, highway=["A5", None, "N117"])
    assert read_streets(shutil.make_archive(tmp_path / "a", "zip", tmp_path, "in")).digest == EXPECTED
    for suffix in (".dbf", ".prj"):
        path.with_suffix(suffix).unlink()
    assert read_streets(path).digest == EXPECTED
    path.with_suffix(".shx").unlink()
    with pytest.raises(InputError, match=r"needs its \.shx"):
        read_streets(path)


def test_tags_that_gdal_packs_together_are_obeyed(tmp_path):
    packed = [None, None, '"lit"=>"yes"', '"lit"=>"no","foot"=>"no"']
    path = write_layer(tmp_path / "a.gpkg", [*STREETS, MOTORWAY], highway=["primary"] * 4, other_tags=packed)
    assert read_streets(path).digest == EXPECTED


def test_rivers_are_never_guessed_to_be_streets(tmp_path):
    path = write_layer(tmp_path / "a.gpkg", [MOTORWAY], layer="rivers")
    write_layer(path, STREETS, layer="roads")
    with pytest.raises(InputError, match="rivers, roads"):
        read_streets(path)
    assert read_streets(path, layer="roads").digest == EXPECTED


def test_multi_lines_are_read_and_other_shapes_passed_over(tmp_path):
    shapes = [
        {
            "type": "MultiLineString",
            "coordinates": [[[*point, 12.5] for point in lon_lat(line)] for line in STREETS],
        },
        {"type": "Point", "coordinates": [0, 0]},
        {"type": "LineString", "coordinates": []},
        None,
    ]
    features = [{"type": "Feature", "properties": None, "geometry": shape} for shape in shapes]
    assert read_streets(write_geojson(tmp_path / "a.json", *features)).digest == EXPECTED


@pytest.mark.parametrize(
    ("tags", "allowed"),
    [
        ({"highway": "primary", "sidewalk": "separate"}, True),
        ({"highway": "service", "access": "private"}, False),
        ({"highway": "service", "access": "no", "foot": "yes"}, True),
        ({"highway": "cycleway", "foot": "no"}, False),
        ({"highway": "trunk", "motorroad": "yes"}, False),
        ({"highway": "construction", "foot": "yes"}, False),
    ],
)
def test_the_walk_filter(tags, allowed):
    assert walkable(tags) is allowed


@pytest.mark.parametrize(
    ("over", "tags", "joined"),
    [
        ([(200, -150), (200, 0), (200, 150)], {}, True),
        ([(200, -150), (200, 150)], {}, False),
        ([(200, -150), (200, 0), (200, 150)], {"bridge": "yes"}, False),
        ([(200, -150), (200, 0), (200, 150)], {"layer": -1}, False),
        ([(200, 0), (200, 150)], {"bridge": "yes"}, True),
    ],
    ids=["crossroads", "no shared vertex", "bridge", "tunnel", "end of a bridge"],
)
def test_only_lines_that_meet_are_joined(tmp_path, over, tags, joined):
    path = write_geojson(tmp_path / "a.geojson", feature([(0, 0), (200, 0), (400, 0)]), feature(over, **tags))
    near = WalkingNeighbours(read_streets(path))(places_at([(100, 0), (200, 100)]), radius_m=350, count=3)
    assert links(near) == pytest.approx({(0, 1): 200} if joined else {}, abs=0.1)


def test_osm_nodes_above_each_other_stay_apart(tmp_path):
    elements = osm_elements()
    elements.insert(6, elements[1] | {"id": 7})
    elements[9]["nodes"] = [7, 5]
    network = read_streets(write_osm(tmp_path / "a.osm", elements))
    assert links(WalkingNeighbours(network)(places_at([(50, 0), (50, 150)]), radius_m=350, count=3)) == {}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.geojson", b"", "is empty"),
        ("a.geojson", b'{"type": "FeatureCollection", "features": []}', "no shapes"),
        (
            "a.geojson",
            b'{"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}',
            "only Polygon",
        ),
        ("a.geojson", b'{"type": "LineString", "coordinates": [[-87000, 105000], [0, 0]]}', "no longitude"),
        ("a.geojson", b'{"type": "LineString", "coordinates": [[NaN, 1], [0, 0]]}', "no longitude"),
        ("a.geojson", b'{"type": "LineString", "coordinates": [[1, 1], [1, 1]]}', "no street"),
        ("a.geojson", b'{"type": "LineString", "coordinates": [[1', "not valid GeoJSON"),
        ("a.geojson", b"[1, 2]", "not valid GeoJSON"),
        ("a.gpkg", b"SQLite format 3\0 and no more", "damaged"),
        ("a.shp", b'{"type": "LineString", "coordinates": [[0, 1], [0, 0]]}', "damaged"),
        ("a.zip", b"PK", "damaged"),
        ("a.osm", b"<osm version='0.6'><node", "not a whole"),
        ("a.osm", b"<osm version='0.6'></osm>", "no street"),
        ("a.osm.pbf", b"<html>Not found</html>", "not a whole"),
        ("a.csv", b"lat,lon", "not a street file"),
    ],
)
def test_a_bad_file_gets_a_message_with_its_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as error:
        read_streets(tmp_path / name)
    assert name in str(error.value)


def test_a_file_with_only_motorways_says_so(tmp_path):
    with pytest.raises(InputError, match="no street that one may walk on"):
        read_streets(write_geojson(tmp_path / "a.geojson", feature(MOTORWAY, highway="motorway")))


def test_a_truncated_shapefile_is_not_read_in_part(tmp_path):
    path = write_layer(tmp_path / "a.shp", STREETS)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        read_streets(path)


def test_merging_joins_networks_and_doubles_nothing():
    south, north = network_of(BANKS[0], BRIDGE), network_of(BRIDGE[::-1], BANKS[1])
    assert south.merge(north).digest == north.merge(south).merge(south).digest == EXPECTED
    assert south.merge(north).length_km == pytest.approx(0.95, abs=1e-3)


def test_stored_networks_open_again_or_say_why_not():
    stored, newer = network_of(*STREETS).to_bytes(), io.BytesIO()
    assert StreetNetwork.from_bytes(stored).digest == EXPECTED
    np.savez(newer, format_version=2)
    for data, message in [(stored[:-30], "damaged"), (b"", "damaged"), (newer.getvalue(), "newer")]:
        with pytest.raises(InputError, match=message):
            StreetNetwork.from_bytes(data)


def test_overpass_is_asked_latitude_first_and_again_when_busy():
    with serving(in_turn((429, b""), (504, b""), (200, {"elements": osm_elements()}))) as server:
        assert fetch_streets(BBOX, server.url, retry_policy=HASTY).digest == EXPECTED
    [query] = parse_qs(server.requests[-1].body)["data"]
    assert server.requests[-1].method == "POST"
    assert query.startswith(
        "[out:json][timeout:180];way[highway](38.6900000,-9.1100000,38.7100000,-9.0900000)"
    )


@pytest.mark.parametrize(
    ("bbox", "answer", "message", "requests"),
    [
        (BBOX, {"elements": osm_elements(), "remark": "runtime error: Query timed out."}, "timed out", 1),
        (BBOX, {"elements": []}, "no walkable streets", 1),
        (BBOX, {"elements": [{"type": "node"}]}, "did not answer as Overpass", 1),
        ((-9, 38, -10, 39), {}, "is no area", 0),
        ((-9, 38, -8, 39), {}, "extract instead", 0),
    ],
)
def test_overpass_faults_get_a_message(bbox, answer, message, requests):
    with serving(in_turn((200, answer))) as server, pytest.raises(InputError, match=message):
        fetch_streets(bbox, server.url, retry_policy=HASTY)
    assert len(server.requests) == requests


@pytest.mark.parametrize(("name", "length_km"), [("amadora.gpkg", 519), ("helsinki.osm.pbf", 98)])
def test_real_files_keep_their_walkable_streets(shared_data, name, length_km):
    assert read_streets(shared_data / "streets" / name).length_km == pytest.approx(length_km, abs=1)
