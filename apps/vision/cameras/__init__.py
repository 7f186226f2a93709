"""Fixed cameras on a site. `feeds`, `watching`, `playback` and `trials` load OpenCV, so only workers import them."""
