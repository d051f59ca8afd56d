# The paper's eight setups, on new lockstep weeks. For the released week:
#   pmsim experiment experiments/pmbench.yaml --workload synthetic_week_v9.json
format: 1
name: PM-Bench's eight setups
arms:
  single-baseline: ../policies/single-baseline.yaml
  single-todo-ledger: ../policies/single-todo-ledger.yaml
  heartbeat-proactive: ../policies/heartbeat-proactive.yaml
  heartbeat-auto-60m: ../policies/heartbeat-auto-60m.yaml
  heartbeat-auto-30m: ../policies/heartbeat-auto-30m.yaml
  hier-union-query: ../policies/hier-union-query.yaml
  hier-majority-vote: ../policies/hier-majority-vote.yaml
  hier-unanimous-vote: ../policies/hier-unanimous-vote.yaml
workloads: [week:lockstep=true]
baseline: single-baseline
