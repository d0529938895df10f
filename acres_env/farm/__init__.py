"""The marks that vehicles leave on a world."""
