"""From labelled windows to a bundle. `pipeline.train` is the way in."""
