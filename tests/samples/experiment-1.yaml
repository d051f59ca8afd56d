format: 1
name: café
arms:
  plain: heartbeat
  typed: {policy: store, agent: "mock:profile=strong"}
grid: {policies: [ledger], agents: [mock]}
workloads: ["week:days=1"]
vary: {every: [30m, 1h], workload.hidden: [0.2, 0.6]}
design: fractional
seeds: 2
repeats: 1
baseline: plain
metric: recall
cost_matched: [plain]
