"""From boundary files to a world; `importer.import_world` runs the steps in order."""
