# A recipe: the generator with options. `pmsim list week` shows them all.
workload: week
days: 14
hidden: 0.5
cross_day: 0.3
updates: 0.35
ambiguity: 0.5
dependent: 0.25
