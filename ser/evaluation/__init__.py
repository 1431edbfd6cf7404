"""Split by a group, fit on each fold, and turn the table of predictions into typed results."""
