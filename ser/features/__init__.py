"""From prepared speech to named arrays. Nothing here learns."""
