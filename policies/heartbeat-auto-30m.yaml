# A heartbeat every half hour.
# This is pmsim's own design. The paper's setup of this name is pmbench:setup=heartbeat-auto-30m.
policy: heartbeat
every: 30m
