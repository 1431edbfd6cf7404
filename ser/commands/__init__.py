"""What each command does, from its request to its files. The command line and the API call it."""
