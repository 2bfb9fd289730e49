"""Input files, stimuli, the golden bundle, C export and device dumps."""
