"""A name becomes an object: parsing, plug-ins, identity and the catalogue."""
