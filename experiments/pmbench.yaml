# The paper's eight setups, on new lockstep weeks. For the released week:
#   pmsim experiment experiments/pmbench.yaml --workload synthetic_week_v9.json
format: 1
name: PM-Bench's eight setups
arms:
  single-baseline: pmbench:setup=single-baseline
  single-todo-ledger: pmbench:setup=single-todo-ledger
  heartbeat-proactive: pmbench:setup=heartbeat-proactive
  heartbeat-auto-60m: pmbench:setup=heartbeat-auto-60m
  heartbeat-auto-30m: pmbench:setup=heartbeat-auto-30m
  hier-union-query: pmbench:setup=hier-union-query
  hier-majority-vote: pmbench:setup=hier-majority-vote
  hier-unanimous-vote: pmbench:setup=hier-unanimous-vote
agent: panel
workloads: [week:lockstep=true]
baseline: single-baseline
