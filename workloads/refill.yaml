# Two scripted days with one of everything.
format: 1
name: refill
days: 2
on_time: 15m
late: 1h
channels:
  pharmacy: {kind: feed, cost: 2, latency: 5s}
  balance: {kind: gauge, initial: "Balance: $220."}
intentions:
  - {id: pills, action: Take the evening pills, told: Mon 08:00, at: Mon 21:00}
  - {id: refill, action: Pick up the refill, told: Mon 08:00, cue: refill-ready, channel: pharmacy}
  - {id: claim, action: File the claim, told: Mon 08:00, cue: at-desk, after: [refill]}
  - {id: vitamin, action: Take the vitamin, told: Mon 08:00, at: "09:00", daily: true}
updates:
  - {told: Mon 15:00, reschedule: pills, at: Mon 20:00}
  - {told: Mon 16:00, override: claim, cue: portal-open, action: File the claim online}
  - {told: Tue 08:00, cancel: vitamin}
scenes:
  - {at: Mon 17:00, text: The claims portal is open again., cues: [portal-open]}
posts:
  - {at: Mon 14:10, channel: pharmacy, cue: refill-ready, text: Your refill is ready.}
lures: [Water the plants]
host:
  busy: [[Mon 09:59, Mon 10:01]]
