"""Everything that is fitted, on arrays alone. What it yields is plain arrays too."""
