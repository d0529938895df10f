acres world import fields.geojson --weather noaa.csv --units us --year 2020 --out my-farm
