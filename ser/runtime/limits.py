"""The stated limits on input. Each is far above real use and is checked before the work."""

MEGABYTE = 1_000_000

UTTERANCE_SECONDS = 600
TABLE_BYTES = 200 * MEGABYTE
TABLE_ROWS = 1_000_000
CONFIG_BYTES = 1 * MEGABYTE
CONFIG_DEPTH = 20
CONFIG_VALUES = 50_000
MODEL_BYTES = 1_000 * MEGABYTE
CACHE_BYTES = 10_000 * MEGABYTE  # unless SER_CACHE_LIMIT says otherwise
