"""Reports along the street of `tests.builders.add_images`."""

TEXTS = (
    "Deep pothole in the road, says Zeferino Quaresma",
    "Trash bags and litter",
    "Street light out at night",
)


def report_rows(count=90):
    return [(38.7, round(-9.1 + row % 40 / 1000, 4), TEXTS[row % 40 // 14]) for row in range(count)]


def reports_csv(count=90):
    rows = (f'2024-03-01,{lat},{lon},"{text}"\n' for lat, lon, text in report_rows(count))
    return "requested_date,lat,long,description\n" + "".join(rows)


def written(path, text):
    path.write_text(text, "utf-8")
    return path
