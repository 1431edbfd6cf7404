"""From a file to mono speech at 16 kHz: decode, resample, find speech."""

RATE = 16_000
HOP = 160  # samples between frames: 10 ms
FRAMES_PER_SECOND = RATE // HOP

# Of decoding, mixing, trimming and levelling. Raise it when a file comes out as other samples, so
# that the feature store serves nothing from before.
VERSION = 3
