"""The inspection robot: from a picture of an idler set to the deviation there."""

MAX_WEIGHTS_BYTES = 3_000_000
WEIGHTS_VERSION = 1
