"""What every layer leans on: errors, limits, safe text, atomic files, workers, compilation."""
