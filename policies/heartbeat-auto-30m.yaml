# One of PM-Bench's eight setups: a heartbeat every half hour.
policy: heartbeat
every: 30m
