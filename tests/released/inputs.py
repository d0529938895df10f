"""Made-up files of the kinds that users bring."""

import datetime
import json
from pathlib import Path

import shapely

CROPS = ("corn", "soybean", "potato", "empty", "corn", "soybean")


def write_fields(path):
    """Six fields of about 48 m by 33 m in a row, in the open North Sea. The first has a hole."""
    outlines = [
        shapely.box(3 + 0.001 * place, 55, 3.00075 + 0.001 * place, 55.0003) for place in range(len(CROPS))
    ]
    outlines[0] -= shapely.box(3.0005, 55.0002, 3.00056, 55.00024)
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"Plot {number}", "crop": crop},
            "geometry": outline.__geo_interface__,
        }
        for number, (outline, crop) in enumerate(zip(outlines, CROPS, strict=True), 1)
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def write_weather(path):
    """The year 2020, in °F and inches."""
    lines = ["DATE,TMIN,TMAX,PRCP"]
    for day in range(366):
        low = 68 - abs(day - 200) // 5 + day % 7
        date = datetime.date(2020, 1, 1) + datetime.timedelta(day)
        lines.append(f"{date},{low},{low + 18},{0.6 if day % 4 == 0 else 0}")
    Path(path).write_text("\n".join(lines))
