"""Version 2 of the generator: weeks whose text must be understood."""
