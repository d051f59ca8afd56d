"""`watchers`: a store whose agent writes filters, and reads only what passes them."""
