from datetime import UTC, datetime

START_S = 1_641_376_800  # 2022-01-05 10:00 UTC
DAY = 86_400


def iso(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat()


def gpx(lat, days):
    points = "".join(
        f'<trkpt lat="{lat}" lon="-9.14"><time>{iso(START_S + d * DAY)}</time></trkpt>' for d in days
    )
    return f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>".encode()


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
