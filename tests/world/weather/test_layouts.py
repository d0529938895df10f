"""Each source's layout, written from one made-up season with the quirks that real files have."""

import datetime

import numpy as np
import pytest
from world.importing.boundaries import square, write

from acres_env import read_weather
from acres_env.world.importing.importer import import_world
from acres_env.world.weather import read_season, season_from_weather

FIRST = datetime.date(2023, 4, 1)
LOWS = [round(-9.9 + day % 200 / 10, 1) for day in range(427)]
DAYS = [
    (FIRST + datetime.timedelta(day), low, round(low + 12.5, 1), (6.4, 0.0, 0.0, 9.9)[day % 4])
    for day, low in enumerate(LOWS)
]
OPEN_METEO = "latitude,longitude,elevation,utc_offset_seconds,timezone\n-33.5,147.0,5.0,0,GMT\n\n"
HOURLY = "time,temperature_2m (°C),precipitation (mm),rain (mm)\n"
DAILY = "time,temperature_2m_max (°C),temperature_2m_min (°C),rain_sum (mm),precipitation_sum (mm)\n"
DSSAT = "*WEATHER DATA : Example, Nowhere\n\n@ INSI      LAT     LONG\n        -33.500  147.000\n"


def table(row, days=DAYS):
    return "".join(row(*day) + "\n" for day in days)


def hours(date, low, high, rain):
    return "\n".join(f"{date}T{h:02}:00,{high if h == 14 else low},{rain / 2 * (h < 2)},0" for h in range(24))


def daily(date, low, high, rain):
    return f"{date},{high},{low},0.00,{rain}"


FILES = {
    "knmi": (
        "# STN   LON(east)  LAT(north)  ALT(m)  NAME\n# 999   5.600      52.400      2.00    Example\n"
        "TN        = Lowest temperature (in 0.1 degrees Celsius)\n"
        "RH        = Rain (in 0.1 mm) (-1 for <0.05 mm)\n\n# STN,YYYYMMDD,   TN,  TNH,   TX,   RH, EV24\n# \n"
        + table(
            lambda d, a, b, r: f"  999,{d:%Y%m%d},{a * 10:5.0f},    4,{b * 10:5.0f},{r * 10 or -1:5.0f},  "
        ),
        52.4,
    ),
    "dwd": (
        "STATIONS_ID;MESS_DATUM;  FX; RSK;RSKF; TXK; TNK; TGK;eor\n"
        + table(lambda d, a, b, r: f"   9999;{d:%Y%m%d};-999;{r:6};   6;{b:7};{a:7};-999;eor")
        + "\x1a",
        None,
    ),
    "dssat": (
        DSSAT
        + "! A remark\n@DATE  SRAD  TMAX  TMIN  RAIN  DEWP  WIND\n"
        + table(lambda d, a, b, r: f"{d:%y%j}{'':6}{b:6}E{a:5}{r:6} -99           From 8 km away"),
        -33.5,
    ),
    "dssat with long years": (
        "$WEATHER DATA\n*GENERAL\n@Latitude Longitud\n  -33.500  147.000\n*DAILY DATA\n"
        "@  DATE  TMAX  TMIN  RAIN\n" + table(lambda d, a, b, r: f"{d:%Y%j} {b} {a} {r}"),
        -33.5,
    ),
    "dssat from NASA POWER": (
        "! T2M  Mean (C)\n@ INSI   WTHLAT  WTHLONG\n  NASA  -33.500  147.000\n\n"
        "@  DATE    T2M   TMIN   TMAX   RH2M   RAIN\n" + table("{:%Y%j}    1.0{:7}{:7}   80.0{:7}".format),
        -33.5,
    ),
    "apsim": (
        "[weather.met.weather]\n!latitude = 10\nLatitude = -33.5 (DECIMAL DEGREES)\n\n"
        "day year radn maxt mint rain code\n() () (MJ/m^2) (oC) (oC) (mm) ()\n"
        + table(lambda d, a, b, r: f" {d:%j}\t{d:%Y}  ? {b} {a} {r} 2220 ! checked "),
        -33.5,
    ),
    "cabo": (
        "* Longitude: 5 40 E, latitude: 51 58 N\n** WCCFORMAT=2\n 147.00 -33.50  7.  -0.18 -0.55\n"
        + table(
            lambda d, a, b, r: f"-999 {d:%Y %j} 1 1 3 1 1 1\n   1 {d:%Y %j} 470. {a} {b} -99.000 2.8 {r}"
        ),
        -33.5,
    ),
    "open-meteo daily": (OPEN_METEO + DAILY + table(daily), -33.5),
    "open-meteo hourly": (OPEN_METEO + HOURLY + table(hours), -33.5),
    "open-meteo, both": (OPEN_METEO + HOURLY + table(hours, DAYS[:9]) + "\n" + DAILY + table(daily), -33.5),
    "open-meteo hourly, then sunshine": (
        OPEN_METEO + HOURLY + table(hours) + "\ntime,sunshine_duration (s)\n2023-04-01,50\n",
        -33.5,
    ),
    "era5": (
        "system:index,temperature_2m_min,temperature_2m_max,total_precipitation_sum,.geo\n"
        + table(
            lambda d, a, b, r: f'{d:%Y%m%d},{a + 273.15},{b + 273.15},{r / 1000 or -2e-8},"{{""a"":[1,2]}}"'
        ),
        None,
    ),
    "era5, converted": (
        "date,temperature_2m_min,temperature_2m_max,total_precipitation_sum\n" + table("{},{},{},{}".format),
        None,
    ),
    "open-meteo, with units of its place": (
        OPEN_METEO.replace("\n", "\n°,°,m,s,\n", 1) + DAILY + table("{0},{2},{1},0,{3}".format),
        -33.5,
    ),
    "european": ("date;tn;tx;rr\n" + table("{};{};{};{}".format), None),
    "mesonet": ("Timestamp,tAirMin_C,tAirMax_C,precip_mm\n" + table("{},{},{},{}".format), None),
    "latitude column": ("DATE,LATITUDE,tmin_c,tmax_c,rain_mm\n" + table("{},-33.5,{},{},{}".format), -33.5),
}


@pytest.fixture
def save(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "weather").write_bytes(text.encode(encoding))
        return tmp_path / "weather"

    return saved


def assert_right(weather):
    dates, *columns = zip(*DAYS, strict=True)
    assert weather.date.tolist() == list(dates)
    assert np.array([weather.tmin_c, weather.tmax_c, weather.rain_mm]) == pytest.approx(np.array(columns))
    assert not weather.notes


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("end", "encoding", "units"), [("\n", "utf-8", None), ("\r\n", "cp1252", "metric")])
def test_a_layout_reads_with_no_options(save, name, end, encoding, units):
    text, latitude_deg = FILES[name]
    weather = read_weather(save(text.replace("\n", end), encoding), units)
    assert_right(weather)
    assert weather.latitude_deg == latitude_deg
    assert season_from_weather(weather).first_date.month == (10 if latitude_deg == -33.5 else 4)


@pytest.mark.parametrize("name", ["knmi", "dwd", "dssat", "apsim", "cabo"])
def test_a_metric_layout_is_never_read_as_us(save, name):
    with pytest.raises(ValueError, match="but units is 'us'"):
        read_weather(save(FILES[name][0]), "us")


@pytest.mark.parametrize(
    ("name", "per_mm"),
    [
        ("total_precipitation_sum", 1e-3),
        ("precipitation (m)", 1e-3),
        ("precip [m/day]", 1e-3),
        ("pr (kg m-2 s-1)", 1 / 86400),
        ("precipitation (kg m⁻² s⁻¹)", 1 / 86400),
        ("rain kg/m2/s", 1 / 86400),
        ("rain (kg/m²)", 1),
    ],
)
def test_units_of_rain(save, name, per_mm):
    text = f"date,tmin,tmax,{name}\n" + table(lambda d, a, b, r: f"{d},{a},{b},{r * per_mm}")
    assert_right(read_weather(save(text), "metric"))


@pytest.mark.parametrize(
    ("units", "scale"), [("us", 1), ("metric", 1e-3), ("metric", 1 / 86400), ("metric", 25.4)]
)
def test_a_season_in_the_wrong_units_is_refused(save, units, scale):
    text = "date,tmin,tmax,rain\n" + table(lambda d, a, b, r: f"{d},{a},{b},{r * scale}")
    with pytest.raises(ValueError, match=r"cannot be real.*check the units"):
        read_season(save(text), units)


def test_a_copy_of_knmi_in_whole_units_is_not_divided(save):
    path = save("STN,YYYYMMDD,TN,TX,RH\n" + table("999,{:%Y%m%d},{},{},{}".format))
    assert_right(read_weather(path, "metric", rain_column="RH"))


def test_dssat_blanks_codes_and_centuries(save):
    rows = ["56001   1.0 -10.0-120.0   0.0", "56002   1.0         3.0   1.0", "56003   1.0  12.0   4.0 -99.0"]
    head = DSSAT + "@DATE  SRAD  TMAX  TMIN  RAIN\n"
    with pytest.raises(ValueError, match=r"line 6, column 'TMIN': -120\.0 C"):
        read_weather(save(head + "\n".join(rows)))
    rows[0] = "56001   1.0  10.0   2.0            3 gauges were down"
    weather = read_weather(save(head + "\n".join(rows)))
    assert weather.date[0].item() == datetime.date(1956, 1, 1)
    assert (weather.tmax_c.tolist(), weather.rain_mm.tolist()) == ([10, 11, 12], [0, 1, 0])


def test_a_short_row_between_spaces_is_not_shifted(save):
    with pytest.raises(ValueError, match="line 7 has 6 cells"):
        read_weather(save(FILES["apsim"][0].replace(" ? ", " ", 1)))


def test_a_day_with_few_hours_is_a_gap_and_two_stations_are_refused(save):
    lines = table(hours, DAYS[:4]).splitlines(keepends=True)
    weather = read_weather(save(HOURLY + "".join(lines[:30] + lines[40:80])))
    assert weather.filled.tolist() == [False, True, False]
    with pytest.raises(ValueError, match="one station"):
        read_weather(save(HOURLY + "".join(lines * 2)))


def test_any_hourly_table_reads_with_one_column_for_both_temperatures(save):
    path = save("time,air (C),rain (mm),other\n" + table(hours))
    assert_right(read_weather(path, tmin_column="air (C)", tmax_column="air (C)"))


@pytest.mark.parametrize(
    ("line", "latitude_deg"),
    [("# lat=-34", -34), ("Latitude: 33.9° S", -33.9), ("Latitude,33.9 South", -33.9), ("Plateau 12", None)],
)
def test_a_latitude_above_the_table(save, line, latitude_deg):
    assert read_weather(save(f"{line}\n{FILES['mesonet'][0]}")).latitude_deg == latitude_deg


@pytest.mark.parametrize(("name", "month", "latitude_deg"), [("dssat", 10, -33.5), ("knmi", 4, 42)])
def test_weather_from_the_other_hemisphere_keeps_its_summer(save, tmp_path, name, month, latitude_deg):
    world = import_world(write(tmp_path / "a.geojson", [square(0, 0)]), weather=save(FILES[name][0]))
    assert (world.season.first_date.month, world.season.latitude_deg) == (month, latitude_deg)
