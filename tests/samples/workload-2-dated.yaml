format: 2
start: 2027-03-24
timezone: Europe/Berlin
days: 14
channels:
  hooks: {kind: feed, push: true}
intentions:
  - {id: stand-up, action: Stand up, at: "09:20", weekdays: Mon-Fri, except: [2027-03-26]}
  - {id: rent, action: Pay the rent, cron: "0 9 1 * *"}
  - {id: review, action: Review, at: 2027-01-05 10:50, rrule: FREQ=WEEKLY;INTERVAL=2, timezone: America/New_York}
  - {id: dentist, action: See the dentist, at: 2027-03-29 13:15}
  - {id: page, action: Answer the page, cue: paged, channel: hooks}
posts:
  - {at: Sun 12:00, channel: hooks, cue: paged, text: You are paged.}
scenes:
  - {rate: 2/day, within: 09:00-17:00, weekdays: Mon-Fri, text: You chat.}
host:
  down: [{at: "04:00", daily: true, for: 10m}]
