acres eval harvest --policy pretrained
acres eval scout --policy runs/scout-1 --compare planner --episodes-per-field 5
acres eval till --policy my_agent:act --world my-farm --config hard --json
acres eval harvest --policy runs/seed-0 --policy runs/seed-1 --policy runs/seed-2 --gap --out scores
