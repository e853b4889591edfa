"""The Array API standard, one module for each of its chapters."""
