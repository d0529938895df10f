acres eval harvest --policy pretrained           # score a policy on the test fields
acres render scout --out scout.gif               # watch one
acres world import fields.geojson --out my-farm  # bring your own farm
acres train till --world my-farm --minutes 3
