import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_env import read_weather
from acres_env.world.weather import read_season, season_from_weather, table

FIRST = datetime.date(2024, 4, 1)
HEADER = "date,tmin_c,tmax_c,rain_mm"


def rows(days=30, first=FIRST, spelling="%Y-%m-%d"):
    """The low is 0.5 C more each day for 40 days, the high 10 C above it, and it rains every third day."""
    return [
        f"{first + datetime.timedelta(day):{spelling}},"
        f"{day % 40 / 2 - 2},{day % 40 / 2 + 8},{1.5 * (day % 3 == 0)}"
        for day in range(days)
    ]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("weather") / "weather.csv"

    def write(lines, encoding="utf-8"):
        path.write_bytes((lines if isinstance(lines, str) else "\n".join(lines)).encode(encoding))
        return path

    return write


def assert_clean(weather, days=30):
    assert weather.date.tolist() == [FIRST + datetime.timedelta(day) for day in range(days)]
    assert weather.tmin_c == pytest.approx(np.arange(days) / 2 - 2)
    assert weather.tmax_c == pytest.approx(np.arange(days) / 2 + 8)
    assert weather.rain_mm == pytest.approx(1.5 * (np.arange(days) % 3 == 0))


def with_cell(row, column, text):
    lines = rows()
    cells = lines[row].split(",")
    cells[column] = text
    lines[row] = ",".join(cells)
    return [HEADER, *lines]


@given(
    st.sampled_from(",;\t|"),
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%Y%m%d", "%Y-%m-%dT00:00:00Z"]
    ),
    st.sampled_from([[], ["Weather, by date", ""], ["sep=;"]]),
    st.sampled_from(
        [HEADER, "DATE,Min Temp (°C),Max Temp (°C),Precipitation [mm]", "time,TminC,TmaxC,RainMM"]
    ),
    st.sampled_from([[], [",,,", ""], ["Total,1,2,3"]]),
    st.booleans(),
)
def test_files_as_people_save_them(
    save, mark, comma, end, encoding, spelling, title, header, tail, backwards
):
    lines = rows(spelling=spelling)[:: -1 if backwards else 1]
    table = [line.split(",") for line in (header, *lines[:5], "", *lines[5:], *tail)]
    if comma:
        table = [[row[0], *(f'"{cell.replace(".", ",")}"' for cell in row[1:])] for row in table]
    assert_clean(read_weather(save(end.join([*title, *map(mark.join, table)]), encoding)))


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("YEAR,DOY,T2M_MIN,T2M_MAX,PRECTOTCORR", "%Y,%j"),
        (
            "-BEGIN HEADER-\nT2M_MIN  Minimum (C)\n-END HEADER-\nYEAR,MO,DY,T2M_MIN,T2M_MAX,PRECTOTCORR",
            "%Y,%m,%d",
        ),
        ("Tile: 1\n\nyear,yday,tmin (deg c),tmax (deg c),prcp (mm/day)", "%Y.0,%j.0"),
        ("year,yday,tmin (deg c),tmax (deg c),prcp (mm/day)", "%Y,%j.0E+00"),
        ("date,tmin,tmax,rain\n,°C,°C,mm", "%F"),
        ("station," + HEADER, '"Two\nlines",%F'),
    ],
)
def test_exports_that_state_their_units(save, header, spelling):
    assert_clean(read_weather(save([header, *rows(spelling=spelling)])))


def test_spreadsheet_serial_dates(save):
    assert read_weather(save([HEADER, "45383.25,1,2,3"])).date.tolist() == [FIRST]


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("DATE,TMIN,TMAX,PRCP", "US"),
        ("DATE,TEMP_MIN_F,TEMP_MAX_F,rain_in", None),
        (
            "T2M_MIN Low (F)\nT2M_MAX High (F)\nPRECTOTCORR Rain (in/day)\nDATE,T2M_MIN,T2M_MAX,PRECTOTCORR",
            None,
        ),
    ],
)
def test_us_units(save, header, units):
    weather = read_weather(save([header, "2024-04-01,50,99.9,0.5", "2024-04-02,32,41,T"]), units)
    assert [*weather.tmin_c, *weather.tmax_c, *weather.rain_mm] == pytest.approx(
        [10, 0, 67.9 / 1.8, 5, 12.7, 0]
    )


def test_columns_named_by_option(save):
    path = save(["Tag,kalt (C),warm (C),Regen (mm)", *rows(10, spelling="%d.%m.%Y")])
    names = {
        "date_column": "tag",
        "tmin_column": "kalt (C)",
        "tmax_column": "WARM_C",
        "rain_column": "Regen (mm)",
    }
    with pytest.raises(ValueError, match="ambiguous"):
        read_weather(path, **names)
    assert_clean(read_weather(path, date_format="%d.%m.%Y", **names), 10)
    with pytest.raises(ValueError, match="no column 'Datum'"):
        read_weather(path, **names | {"date_column": "Datum"})


@pytest.mark.parametrize(
    "code",
    ["", "NA", "NaN", "M", "#N/A", "-99", "-99.9", "-999", "-999.00", "-9999", "9999.9", "99.99", '"-9,999"'],
)
@pytest.mark.parametrize("column", [1, 2, 3])
def test_a_missing_value_is_filled_and_reported(save, code, column):
    weather = read_weather(save(with_cell(4, column, code)))
    assert_clean(weather)
    assert np.flatnonzero(weather.filled).tolist() == [4]
    assert len(weather.notes) == 1
    assert "2024-04-05" in weather.notes[0]


def test_five_absent_days_are_filled_and_six_refused(save):
    lines = rows()
    weather = read_weather(save([HEADER, *lines[:10], *lines[15:]]))
    assert weather.tmin_c == pytest.approx(np.arange(30) / 2 - 2)
    assert not weather.rain_mm[10:15].any()
    with pytest.raises(ValueError, match="6 days, from 2024-04-11 to 2024-04-16"):
        read_weather(save([HEADER, *lines[:10], *lines[16:]]))


def test_a_filled_temperature_does_not_cross_the_measured_one(save):
    weather = read_weather(save([HEADER, "2024-04-01,9,20,0", "2024-04-02,,3,0", "2024-04-03,9,20,0"]))
    assert (weather.tmin_c[1], weather.tmax_c[1]) == (3, 3)


def test_days_not_yet_measured_and_repeated_rows_are_left_out(save):
    weather = read_weather(save([HEADER, *rows(), *rows(3), "2024-05-01,-999,-999,-999"]))
    assert_clean(weather)
    assert "left out 1 day (2024-05-01)" in weather.notes[0]


@pytest.mark.parametrize(
    ("lines", "units", "cause"),
    [
        ("", None, "empty"),
        ("PK\x03\x04\x00,\x00", None, "zip file"),
        ("a,b\x00\n1,2", None, "no line names the columns"),
        ([HEADER], None, "no row with a date"),
        (["date,tmin,tmax,rain", *rows()], None, "does not state the units of column 'tmin'"),
        ([HEADER, *rows()], "us", "in C, but units is 'us'"),
        ([HEADER, *rows()], "imperial", "units must be"),
        ([HEADER + ",precip_mm", *rows()], None, "'rain_mm', 'precip_mm' could each be the rain"),
        (["date,tmax_c,tmin_c,rain_mm", *rows()], None, "line 2: the minimum temperature is above"),
        (["date,tmin,tmax,rain", ",0.1 C,0.1 C,0.1 mm", *rows()], "metric", "fractions of a unit"),
        ([HEADER, *rows()[::2]], None, "missing on 14 of 29 days"),
        ([HEADER, *rows(), "2024-04-02,0,1,2"], None, "lines 3 and 32 both have the date 2024-04-02"),
        ([HEADER, *rows(), "2024-05-01,1"], None, "line 32 has 2 cells"),
        ([HEADER, *rows(), "9024-05-01,1,2,3"], None, "limit of 400 years"),
        (["YEAR,DOY,T2M_MIN,T2M_MAX,PRECTOTCORR", "2023,366,1,2,3"], None, "'2023 366' is not a date"),
        (with_cell(3, 3, "1,5"), None, "line 5 has 5 cells"),
        (with_cell(3, 3, '"1'), None, "line 5 has a quote"),
        (with_cell(3, 0, "2024-04-31"), None, "line 5: '2024-04-31' is not a date"),
        (with_cell(3, 2, "250"), None, "line 5, column 'tmax_c': 250 C is not a possible value"),
        (with_cell(3, 3, "-1"), None, "-1 mm is not a possible value"),
        (with_cell(3, 3, "inf"), None, "'inf' is not a number"),
    ],
)
def test_refusals_name_the_file_and_the_cause(save, lines, units, cause):
    with pytest.raises(ValueError, match=rf"weather\.csv: .*{cause}"):
        read_weather(save(lines), units)


@given(st.text(',;"\n\r\x00 -./0129eTa#', max_size=60))
def test_any_text_gives_weather_or_a_message(save, text):
    try:
        weather = read_weather(save([HEADER, *rows(2), text]))
    except ValueError as error:
        assert "weather.csv: " in str(error)
    else:
        assert np.isfinite([weather.tmin_c, weather.tmax_c, weather.rain_mm]).all()


def test_limits(save, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="cannot be read"):
        read_weather(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="limit of 200,000 lines"):
        read_weather(save("\n" * 200_001))
    with pytest.raises(ValueError, match="limit of 8,000 characters"):
        read_weather(save(HEADER + ",a" * 4000))
    monkeypatch.setattr(table, "MAX_BYTES", 2**20)
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        read_weather(save("x" * (2**20 + 1)))


def test_choosing_a_season(save):
    weather = read_weather(save([HEADER, *rows(365 + 244)]))
    assert season_from_weather(weather).first_date == datetime.date(2025, 4, 1)
    season = season_from_weather(weather, 2024)
    assert (season.first_date, len(season)) == (FIRST, 244)
    assert season.tmax_c.tolist() == weather.tmax_c[:244].tolist()
    assert season_from_weather(weather, latitude_deg=-12).first_date == datetime.date(2024, 10, 1)
    assert season_from_weather(weather, first_day="04-02").first_date == datetime.date(2024, 4, 2)
    with pytest.raises(ValueError, match=r"from 1 April 2023; it has one for 2024 to 2025"):
        season_from_weather(weather, 2023)
    with pytest.raises(ValueError, match="first_day"):
        season_from_weather(weather, first_day="02-29")


def test_only_the_gaps_of_the_season_matter(save):
    lines = rows(365 + 244)
    path = save(["Latitude: 36.01", HEADER, *lines[:100], *lines[130:365], *lines[366:]])
    season, notes = read_season(path)
    assert (season.first_date, season.latitude_deg) == (datetime.date(2025, 4, 1), 36.01)
    assert [note.endswith("1 day (2025-04-01)") for note in notes] == [True] * 3
    with pytest.raises(ValueError, match="missing for 30 days"):
        read_season(path, year=2024)


@pytest.mark.parametrize(
    ("name", "units", "days", "first", "filled", "year"),
    [
        ("chicago_weather.csv", None, 17_961, ("1964-12-01", -11.72, -4.39, 2.54), 0, 2013),
        ("SeattleWeather.csv", "us", 3653, ("2012-01-01", 5.0, 12.78, 0.0), 3, 2021),
        ("daymet_oak_ridge.csv", None, 4018, ("2000-01-01", 2.5, 17.0, 0.0), 3, 2010),
        ("KIND.csv", "us", 365, ("2014-07-01", 18.89, 30.0, 3.3), 0, None),
    ],
)
def test_real_files(shared_data, name, units, days, first, filled, year):
    path = shared_data / "weather" / name
    weather = read_weather(path, units)
    assert (len(weather), str(weather.date[0]), weather.filled.sum()) == (days, first[0], filled)
    assert (weather.tmin_c[0], weather.tmax_c[0], weather.rain_mm[0]) == pytest.approx(first[1:], abs=0.005)
    if units:
        with pytest.raises(ValueError, match="does not state the units"):
            read_weather(path)
    if year:
        assert season_from_weather(weather).first_date.year == year
    else:
        with pytest.raises(ValueError, match="no whole season"):
            season_from_weather(weather)


def test_a_real_file_of_mean_temperatures_is_refused(shared_data):
    (path,) = (shared_data / "weather").glob("POWER_*.csv")
    with pytest.raises(ValueError, match="no column of minimum temperature or maximum temperature"):
        read_weather(path)
