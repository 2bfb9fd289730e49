"""The golden bundle: its manifest, its archive, and the C that replays it in a firmware."""
