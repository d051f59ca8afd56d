"""Everything that will happen in a run: the model, its files and its generator."""
