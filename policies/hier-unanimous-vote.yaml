# One of PM-Bench's eight setups: all three watchers must agree.
policy: hierarchical
vote: unanimous
