# One of PM-Bench's eight setups: a heartbeat every hour.
policy: heartbeat
every: 60m
