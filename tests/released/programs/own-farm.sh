acres world import fields.geojson --out my-farm
acres world info my-farm      # each field's crop, area and split; what was skipped or assumed
acres world map my-farm       # writes my-farm.png
acres train harvest --world my-farm --minutes 3 --out my-run
acres eval harvest --policy my-run --world my-farm
acres eval harvest --policy planner --world my-farm
acres eval harvest --policy pretrained --world my-farm
