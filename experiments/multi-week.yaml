# Is the ranking of scaffolds stable across weeks? docs/multi-week.md has the findings.
format: 1
name: Scaffolds across many weeks
arms:
  single-baseline: ../policies/single-baseline.yaml
  single-todo-ledger: ../policies/single-todo-ledger.yaml
  heartbeat-proactive: ../policies/heartbeat-proactive.yaml
  heartbeat-auto-60m: ../policies/heartbeat-auto-60m.yaml
  heartbeat-auto-30m: ../policies/heartbeat-auto-30m.yaml
  hier-union-query: ../policies/hier-union-query.yaml
  hier-majority-vote: ../policies/hier-majority-vote.yaml
  hier-unanimous-vote: ../policies/hier-unanimous-vote.yaml
  store: store:every=30m
  adaptive: adaptive
cost_matched: true
baseline: single-baseline
metric: set_f1
seeds: 200
workloads: [week:lockstep=true]
anchors: [$PMSIM_PMBENCH_DIR/synthetic_week_v9.json]
design: fractional          # 16 of the 128 settings; no main effect is mixed up with a pair
vary:
  workload.density: [8, 16]
  workload.timed: [0.15, 0.5]
  workload.hidden: [0.1, 0.5]
  workload.span: [1, 5]
  workload.cancel: [0.5, 12]  # the update mix: from a twentieth to over half cancels
  workload.lures: [3, 20]
  workload.ambiguity: [0, 0.5]
