# One of PM-Bench's eight setups: three watchers pool their queries, and a coordinator picks.
policy: hierarchical
vote: coordinator
