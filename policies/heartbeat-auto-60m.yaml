# A heartbeat every hour.
# This is pmsim's own design. The paper's setup of this name is pmbench:setup=heartbeat-auto-60m.
policy: heartbeat
every: 60m
