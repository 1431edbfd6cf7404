"""What each command does, where that is more than running stages."""
