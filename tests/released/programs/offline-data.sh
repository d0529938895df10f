acres record harvest --policy planner
acres record scout --policy runs/scout-1 --world my-farm --episodes 1000 --id my-scouting-v0
