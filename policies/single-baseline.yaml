# One agent, a turn at each step.
# This is pmsim's own design. The paper's setup of this name is pmbench:setup=single-baseline.
policy: reactive
