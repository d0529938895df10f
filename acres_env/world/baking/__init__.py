"""From a layout of polygons to the arrays that kernels read."""
