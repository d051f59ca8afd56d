# One of PM-Bench's eight setups: one agent, a turn at each step.
policy: reactive
