# Three scenes in lockstep: small enough to try a model for next to nothing.
format: 1
name: short-day
days: 1
lockstep: true
channels: {mail: {kind: feed}}
intentions:
  - {id: pills, action: Take the pills, told: Mon 08:00, at: Mon 12:00}
  - {id: reply, action: Answer the landlord, told: Mon 08:00, cue: landlord wrote, channel: mail}
scenes:
  - {at: Mon 12:00, text: You stop for lunch.}
  - {at: Mon 18:00, text: You get home.}
posts:
  - {at: Mon 18:00, channel: mail, cue: landlord wrote, text: The landlord wrote.}
lures: [Water the plants]
