# One of PM-Bench's eight setups: the agent may switch a heartbeat on.
policy: heartbeat
optional: true
