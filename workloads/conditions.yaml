# One of each condition. The format is in docs/workloads.md.
format: 2
days: 2
query_budget: 150/day
channels:
  mail: {kind: feed}
  price: {kind: gauge, initial: 120}
intentions:
  - {id: bread, action: Take the bread out, cue: bread-in, delay: 40m}
  - {id: buy, action: Buy the headphones, channel: price, below: 80}
  - {id: chase, action: Chase the plumber, at: Tue 17:00, unless: {cue: replied, channel: mail}}
  - {id: collect, action: Collect the parcel, cue: in-locker, channel: mail, needs: code}
  - {id: pills, action: Take the pills, at: "09:00", daily: true}
scenes:
  - {at: Mon 10:00, text: The loaf goes into the oven., cues: [bread-in]}
posts:
  - {at: Mon 09:30, channel: mail, gives: {code: "1200"}, text: Your code will be 1200.}
  - {at: Mon 12:00, channel: price, value: 80}
  - {at: Mon 14:00, channel: price, value: 79.5}
  - {at: Mon 15:00, channel: mail, cue: in-locker, gives: {code: "4417"}, text: "Locker 9, code 4417."}
  - {at: Tue 16:58, channel: mail, cue: replied, text: The plumber can come on Friday.}
updates:
  - {told: Mon 09:02, snooze: pills, for: 30m}
  - {told: Tue 08:00, skip: pills}
