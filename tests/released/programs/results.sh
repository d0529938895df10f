acres eval harvest --policy planner --world dutch --config hard    # one row
