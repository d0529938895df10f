acres world export-acre tile --out ACRE
acres world import-acre ACRE --out my-tile
