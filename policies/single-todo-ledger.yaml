# One of PM-Bench's eight setups: one agent with a todo list of five.
policy: ledger
capacity: 5
