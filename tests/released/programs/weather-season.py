from acres_env.world.weather import read_season, season_from_weather

season = season_from_weather(weather, year=2020)
season, notes = read_season("noaa.csv", "us", year=2020)  # gaps in other years do not matter
