acres render harvest --policy planner --out harvest.gif
acres render scout --policy runs/scout-1 --sensors --out scout.mp4
acres render till --policy planner --world my-farm --field 3 --damage --out tilled.png
acres render harvest --policy planner --vehicles 3 --out fleet.mp4
