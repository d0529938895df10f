from pathlib import Path

import acres_env

Path("station.csv").write_text("DATE,TMIN,TMAX,PRCP\n2024-05-01,50,68,0.5\n2024-05-03,59,77,0\n")
weather = acres_env.read_weather("station.csv", units="us")
print(weather.date, weather.tmin_c, weather.tmax_c, weather.rain_mm)  # three days, in °C and mm
print(weather.filled, weather.notes)  # 2 May was filled
