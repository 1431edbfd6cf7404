"""Label files of every format: first as sheets of text, and then as utterances."""
