"""Where the rows of `ser predict` go: to a stream, to a file that resumes, and to annotations."""
