# Is the ranking of scaffolds stable across weeks? docs/evidence.md has the findings.
format: 1
name: Scaffolds across many weeks
arms:
  single-baseline: pmbench:setup=single-baseline
  single-todo-ledger: pmbench:setup=single-todo-ledger
  heartbeat-proactive: pmbench:setup=heartbeat-proactive
  heartbeat-auto-60m: pmbench:setup=heartbeat-auto-60m
  heartbeat-auto-30m: pmbench:setup=heartbeat-auto-30m
  hier-union-query: pmbench:setup=hier-union-query
  hier-majority-vote: pmbench:setup=hier-majority-vote
  hier-unanimous-vote: pmbench:setup=hier-unanimous-vote
  told-union-query: pmbench:setup=hier-union-query,told=true
  told-majority-vote: pmbench:setup=hier-majority-vote,told=true
  store: store:every=30m
  adaptive: adaptive
agent: panel
cost_matched: [store]
baseline: single-baseline
metric: set_f1
seeds: 12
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
