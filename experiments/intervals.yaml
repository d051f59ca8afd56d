# Does a typed store beat a plain heartbeat, at any interval and for any agent?
format: 1
name: Heartbeat or store
arms:
  heartbeat: heartbeat
  store: store
baseline: heartbeat
metric: recall
vary:
  every: [15m, 1h]
  agent.profile: [strong, weak]
seeds: 50
