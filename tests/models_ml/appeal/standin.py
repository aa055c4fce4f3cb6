"""Flickr's search on loopback, with the limits and quirks that its documentation describes."""

from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from tests.scoring.servers import serving

KEY = "the-flickr-key"


def flickr_photo(number, lat, lon, time_s, **fields):
    taken = datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%d %H:%M:%S")
    counts = {"views": "40", "count_faves": 2, "datetaken": taken, "datetakenunknown": "0"}
    return {"id": str(number), "owner": "1@N01", "latitude": str(lat), "longitude": lon} | counts | fields


def flickr_with(photos, is_down=lambda: False):
    def answer(request):
        if is_down():
            return 200, {"stat": "fail", "code": 105, "message": "Service currently unavailable"}
        query = dict(parse_qsl(urlsplit(request.path).query))
        if query["api_key"] != KEY:
            return 200, {"stat": "fail", "code": 100, "message": f"Invalid API Key {query['api_key']}"}
        west, south, east, north = map(float, query["bbox"].split(","))
        first, last = query.get("min_taken_date", "9"), query.get("max_taken_date", "9")  # else only today's
        found = [
            photo
            for photo in photos
            if south <= float(photo["latitude"]) <= north
            and west <= photo["longitude"] <= east
            and first <= photo["datetaken"] <= last
        ]
        size = min(250, int(query["per_page"]))
        start = min((int(query["page"]) - 1) * size, 4000 - size)  # later pages repeat the last reachable
        return 200, {"stat": "ok", "photos": {"total": str(len(found)), "photo": found[start : start + size]}}

    return serving(answer)
