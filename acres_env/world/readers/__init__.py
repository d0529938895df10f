"""Reading files of shapes into layers in longitude and latitude; `sources.Reader` is the way in."""
