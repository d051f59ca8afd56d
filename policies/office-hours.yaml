# A configured policy: any name, then its options.
policy: heartbeat
every: 20m
active: 08:00-22:00
jitter: 1m
