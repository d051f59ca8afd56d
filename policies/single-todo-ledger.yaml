# One agent with a todo list of five.
# This is pmsim's own design. The paper's setup of this name is pmbench:setup=single-todo-ledger.
policy: ledger
capacity: 5
