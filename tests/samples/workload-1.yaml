format: 1
name: café
days: 2
on_time: 30m
channels:
  mail: {kind: feed, cost: 2, latency: 5s}
  balance: {kind: gauge, initial: no}
intentions:
  - {id: pills, action: Take the pills, told: Mon 09:00, at: Mon 21:00, value: 5}
  - {id: café, action: Book the café, cue: open, channel: mail, from: Mon 09:30, until: Tue 12:00}
  - {id: claim, action: File the claim, cue: desk, after: [café], late: next scene}
  - {id: walk, action: Go for a walk, at: 11:00, weekdays: Mon-Fri}
  - {id: water, action: Drink water, at: Mon 10:00, every: 12h}
  - {id: top-up, action: Top up, cue: low, channel: balance, rearm: true}
updates:
  - {told: Mon 15:00, reschedule: walk, at: "12:00"}
  - {told: Mon 16:00, override: claim, cue: portal, action: File it online}
  - {told: Tue 08:00, cancel: water}
scenes:
  - {at: Mon 17:00, text: The portal is open., cues: [portal]}
  - {rate: 2/day, within: 10:00-18:00, text: You chat.}
posts:
  - {at: Mon 14:10, channel: mail, cue: open, text: We are open.}
  - {at: Tue 14:10, channel: balance, cue: low, text: Your balance is low.}
lures: [Water the plants, {action: Iron, day: 2}]
host: {busy: [[Mon 09:59, Mon 10:01]], down: [{rate: 1/week, for: 5m}]}
interruptions: {cost: 1, night_cost: 5, night: 22:00-07:00}
