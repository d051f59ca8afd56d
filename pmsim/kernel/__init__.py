"""The SimPy processes that live a workload, and the world that a policy sees of them."""
