"""The HTTP API, the playground and the raters' page."""
