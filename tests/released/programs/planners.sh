acres eval harvest --policy planner --split val
