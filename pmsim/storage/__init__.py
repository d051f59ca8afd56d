"""Tables, the manifest, journals, and the folder that holds them."""
