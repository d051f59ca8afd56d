# One of PM-Bench's eight setups: two of three watchers must agree.
policy: hierarchical
vote: majority
