"""Each chart, defined once as Vega-Lite. The page draws it, and so does `files.py`."""
