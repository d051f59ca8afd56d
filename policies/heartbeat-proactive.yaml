# The agent may switch a heartbeat on.
# This is pmsim's own design. The paper's setup of this name is pmbench:setup=heartbeat-proactive.
policy: heartbeat
optional: true
