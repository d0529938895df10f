"""Everything that rests on Numba's private API. A new Numba release has to be checked against this folder."""
