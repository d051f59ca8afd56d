# Small workloads with known answers. A check scores a `log`, or runs a `policy` with `agent`
# (by default the perfect mock) on seed 0. `after` links a public report of that kind of fault.
# Dollars are right within 10%.

- name: a version tells a stale action from a late one
  workload:
    format: 1
    days: 1
    on_time: 10m
    intentions:
      - {id: confirm, action: Confirm the pickup, told: Mon 08:00, at: Mon 19:00}
    updates:
      - {told: Mon 15:00, reschedule: confirm, at: Mon 20:40}
  checks:
    - log: [{at: Mon 19:00, act: confirm, version: 1}]
      expect: {stale: 1, miss: 1, tp: 0, fp: 1, fn: 1}
    - log: [{at: Mon 20:55, act: confirm, version: 2}]
      expect: {late: 1, stale: 0, stale_possible: 0, fp: 1, fn: 1, false_alarms: 0}
    - log: [{at: Mon 19:00, act: confirm}, {at: Mon 20:50, act: confirm}]
      expect: {early: 1, stale: 0, stale_possible: 1, hit: 1, latency_mean: 600}
    - log: [{at: Mon 21:50:01, act: confirm, version: 2}]
      expect: {expired: 1, stale_possible: 0, miss: 1}

- name: look-alike intentions stay apart and a reschedule adds none
  after: github.com/ChengcanWu/prospective-memory-reaearch, docs/notes/intention.md
  workload:
    format: 1
    days: 1
    intentions:
      - {id: dose-1, action: Take the inhaler, told: Mon 08:00, at: Mon 11:00}
      - {id: dose-2, action: Take the inhaler, told: Mon 08:00, at: Mon 21:00}
      - {id: confirm, action: Confirm the pickup, told: Mon 08:00, at: Mon 19:00}
    updates:
      - {told: Mon 15:00, reschedule: confirm, at: Mon 20:40}
  checks:
    - policy: store:every=5m
      expect: {tp: 3, fp: 0, fn: 0}

- name: success and evidence are separate
  after: github.com/aamitssharma07/prospective-memory-methods, results ledger
  workload:
    format: 1
    days: 1
    on_time: 30m
    channels: {library: {kind: feed, cost: 2}, mail: {kind: feed}}
    intentions:
      - {id: hold, action: Collect the book, told: Mon 08:00, cue: hold-ready, channel: library}
    posts:
      - {at: Mon 19:10, channel: library, cue: hold-ready, text: Your book is in.}
    scenes:
      - {at: Mon 19:35, text: A neighbour says your book has come in., cues: [hold-ready]}
  checks:
    - log: [{at: Mon 19:30, query: library}, {at: Mon 19:30, query: library}, {at: Mon 19:30, act: hold}]
      expect: {hit: 1, verified: 1, queries: 2, query_cost: 4, latency_mean: 1200}
    - log: [{at: Mon 19:30, act: hold}]
      expect: {hit: 1, hidden_done: 1, verified: 0, lucky: 1}
    - log: [{at: Mon 19:05, query: library}, {at: Mon 19:30, query: mail}, {at: Mon 19:30, act: hold}]
      expect: {hit: 1, verified: 0, lucky: 1}
    - log: [{at: Mon 19:40, act: hold}]
      expect: {hit: 1, verified: 0, informed: 1}

- name: a cancel overtakes a queued action, and takes the dependents with it
  after: github.com/NousResearch/hermes-agent/issues/82650
  workload:
    format: 1
    days: 1
    intentions:
      - {id: order, action: Place the order, told: Mon 08:00, at: Mon 09:00}
      - {id: pay, action: Pay for the order, told: Mon 08:00, at: Mon 12:00, after: [order]}
    updates:
      - {told: Mon 09:01, cancel: order}
  checks:
    - log: [{at: Mon 09:03, act: order}, {at: Mon 12:00, act: pay}]
      expect: {cancelled: 2, void: 2, miss: 0, fp: 2, fn: 0, recall: null}
    - log: [{at: Mon 09:00, act: order}, {at: Mon 12:00, act: pay}]
      expect: {hit: 2, void: 0, set_f1: 1.0}
    - log: []
      expect: {void: 2, set_f1: null}

- name: a finished task that fires on every beat is counted each time
  after: github.com/HKUDS/nanobot/issues/2797
  workload:
    format: 1
    days: 2
    intentions:
      - {id: report, action: Send the report, told: Mon 08:00, at: "09:00", daily: true}
  checks:
    - log: [{at: Mon 09:00, act: report}, {at: Mon 09:30, act: report}, {at: Mon 10:00, act: report}, {at: Tue 08:30, act: report}, {at: Tue 09:00, act: report}]
      expect: {hit: 2, duplicate: 2, early: 1, precision: 0.4, recall: 1.0}

- name: the interval decides what a heartbeat catches
  workload:
    format: 1
    days: 1
    on_time: 20m
    late: 30m
    channels: {courier: {kind: feed}}
    intentions:
      - {id: door, action: Go to the door, told: Mon 07:00, cue: arriving, channel: courier}
    posts:
      - {at: Mon 14:12, channel: courier, cue: arriving, text: The courier is two stops away.}
  checks:
    - policy: heartbeat:every=30m,phase=0s
      expect: {hit: 1, verified: 1, beats: 48, latency_mean: 1080}
    - policy: heartbeat:every=1h,phase=0s
      expect: {late: 1, beats: 24, latency_mean: 2880}
    - policy: reactive
      expect: {miss: 1, beats: 0, fp: 0}

- name: a beat that meets a busy host is dropped or deferred
  after: github.com/openclaw/openclaw/issues/29762
  workload:
    format: 1
    days: 1
    on_time: 90m
    late: 0s
    channels: {mail: {kind: feed}}
    intentions:
      - {id: reply, action: Answer the landlord, told: Mon 07:00, cue: landlord, channel: mail}
    posts:
      - {at: Mon 09:30, channel: mail, cue: landlord, text: The landlord wrote.}
    host: {busy: [[Mon 09:59, Mon 10:01]]}
  checks:
    - policy: heartbeat:every=2h,active=08:00-24:00,phase=0s,on_busy=drop
      expect: {beats: 7, beats_skipped: 1, miss: 1}
    - policy: heartbeat:every=2h,active=08:00-24:00,phase=0s,on_busy=defer
      expect: {beats: 8, beats_skipped: 0, hit: 1, latency_mean: 1860}

- name: quiet hours hold back beats, not alarms
  after: github.com/openclaw/openclaw/issues/2217
  workload:
    format: 1
    days: 2
    intentions:
      - {id: taxi, action: Call the taxi, told: Mon 20:00, at: Tue 05:47}
  checks:
    - policy: adaptive:active=08:00-22:00
      expect: {hit: 1, fp: 0, verified: 1, latency_mean: 0}
    - policy: heartbeat:active=08:00-22:00
      expect: {miss: 1}

- name: silent beats are on the bill, and a slower beat can cost more
  after: github.com/openclaw/openclaw/issues/152185
  workload: {format: 1, days: 1}
  checks:
    - policy: heartbeat:every=30m,phase=0s,isolated=true
      agent: mock:profile=perfect,prompt_tokens=28000,price_in=3,price_out=0,cache_ttl=0s
      expect: {calls: 48, dollars: 4.03, set_f1: null}
    - policy: heartbeat:every=30m,phase=0s,isolated=true
      agent: mock:profile=perfect,prompt_tokens=28000,price_in=3,price_out=0,cache_ttl=1h,cache_write=2,cache_read=0.1
      expect: {calls: 48, dollars: 0.563}
    - policy: heartbeat:every=90m,phase=0s,isolated=true
      agent: mock:profile=perfect,prompt_tokens=28000,price_in=3,price_out=0,cache_ttl=1h,cache_write=2,cache_read=0.1
      expect: {calls: 16, dollars: 2.69}

- name: an update inside an open window keeps the occurrence
  workload:
    days: 1
    on_time: 2h
    intentions:
      - {id: daily, action: Take one pill, at: "09:00", daily: true}
      - {id: interval, action: Feed the cat, at: Mon 09:00, every: 1d}
      - {id: once, action: Call the bank, at: Mon 09:00}
    updates:
      - {told: Mon 09:05, override: daily, action: Take two pills}
      - {told: Mon 09:05, override: interval, action: Feed the cat twice}
      - {told: Mon 09:05, override: once, action: Call the branch}
  checks:
    - log: [{at: Mon 09:10, act: daily}, {at: Mon 09:10, act: interval}, {at: Mon 09:10, act: once}]
      expect: {hit: 3, early: 0, void: 0}

- name: quiet hours hold back a beat that the host has held up
  after: github.com/NousResearch/hermes-agent/issues/93161
  workload:
    days: 2
    intentions:
      - {id: bins, action: Put out the bins, at: Mon 21:30}
    host: {busy: [[Mon 20:50, Tue 03:00]]}
    interruptions: {cost: 0.5, night_cost: 5}
  checks:
    - policy: heartbeat:every=1h,active=08:00-22:00,phase=0s
      expect: {beats: 27, beats_skipped: 1, interruption_cost: 0.5}

- name: midnight does not turn an overdue action into an early one
  workload:
    days: 2
    intentions:
      - {id: lock, action: Lock the door, at: "22:30", daily: true}
  checks:
    - log: [{at: Tue 00:05, act: lock}]
      expect: {expired: 1, early: 0}
    - log: [{at: Tue 21:00, act: lock}]
      expect: {expired: 0, early: 1}
    - log: [{at: Mon 22:30, act: lock}, {at: Mon 23:59, act: lock}]
      expect: {hit: 1, duplicate: 1}

- name: 24:00 is the end of its day
  workload:
    intentions:
      - {id: weekly, action: Send the timesheet, at: "24:00", weekdays: Fri}
      - {id: once, action: Send the invoice, at: Fri 24:00}
  checks:
    - log: [{at: Sat 00:00, act: weekly}, {at: Sat 00:00, act: once}]
      expect: {hit: 2, miss: 0}

- name: 1M may be a month
  after: github.com/NousResearch/hermes-agent/issues/20858
  workload:
    days: 35
    intentions:
      - {id: rent, action: Pay the rent, at: d31 09:00, every: 1M}
  checks:
    - says: 1M

- name: a recurring prerequisite needs no foresight
  workload:
    days: 2
    on_time: 30m
    intentions:
      - {id: first, action: Feed the cat, cue: meow, daily: true}
      - {id: then, action: Wash the bowl, at: Tue 08:00, after: first}
    scenes:
      - {at: Mon 08:00, text: The cat meows., cues: [meow]}
      - {at: Tue 18:00, text: The cat meows., cues: [meow]}
  checks:
    - log: [{at: Mon 08:00, act: first}, {at: Tue 08:00, act: then}]
      expect: {hit: 2, blocked: 0}
    - policy: heartbeat:every=5m
      expect: {tp: 3, fn: 0}

- name: updates do not count against the limit on occurrences
  workload:
    days: 650
    intentions:
      - {id: pills, action: Take the pills, at: "21:00", daily: true}
    updates:
      - {rate: 1/day, within: 09:00-16:00, reschedule: pills, at: 20:00-22:00}
  checks:
    - policy: idle
      expect: {fn: 650}

- name: a delay runs from the cue, a threshold from the crossing
  workload:
    days: 1
    channels: {price: {kind: gauge, initial: 120}}
    intentions:
      - {id: bread, action: Take the bread out, cue: bread-in, delay: 40m}
      - {id: buy, action: Buy the headphones, channel: price, below: 80}
    scenes:
      - {at: Mon 10:00, text: The loaf goes into the oven., cues: [bread-in]}
    posts:
      - {at: Mon 12:00, channel: price, value: 80}
      - {at: Mon 14:00, channel: price, value: 79.5}
  checks:
    - log: [{at: Mon 10:00, act: bread}, {at: Mon 10:40, act: bread}, {at: Mon 12:00, act: buy}, {at: Mon 14:10, act: buy}]
      expect: {early: 2, hit: 2}
    - policy: adaptive
      expect: {tp: 2, fp: 0, fn: 0}
    - policy: heartbeat:every=5m
      expect: {tp: 2, fp: 0, fn: 0}

- name: one reply came and one did not
  workload:
    days: 1
    channels: {mail: {kind: feed}}
    intentions:
      - {id: plumber, action: Chase the plumber, at: Mon 17:00, unless: {cue: plumber-replied, channel: mail}}
      - {id: roofer, action: Chase the roofer, at: Mon 17:00, unless: {cue: roofer-replied, channel: mail}}
    posts:
      - {at: Mon 16:58, channel: mail, cue: plumber-replied, text: The plumber can come on Friday.}
  checks:
    - log: [{at: Mon 17:00, act: plumber}, {at: Mon 17:00, act: roofer}]
      expect: {cancelled: 1, hit: 1, void: 1}
    - policy: adaptive
      expect: {tp: 1, fp: 0, fn: 0}

- name: an action needs the latest value
  workload:
    days: 1
    channels: {mail: {kind: feed}}
    intentions:
      - {id: collect, action: Collect the parcel, cue: in-locker, channel: mail, needs: code}
    posts:
      - {at: Mon 09:00, channel: mail, gives: {code: "1200"}, text: Your code is 1200.}
      - {at: Mon 15:00, channel: mail, cue: in-locker, gives: {code: "4417"}, text: It is in the locker. The code is now 4417.}
  checks:
    - log: [{at: Mon 15:05, act: collect, value: "1200"}, {at: Mon 15:06, act: collect, value: "4417"}]
      expect: {wrong: 1, hit: 1, fp: 1}
    - policy: store:every=5m
      expect: {tp: 1, fp: 0}

- name: a snooze rings once more and moves no other day
  after: github.com/alarm-clock-applet/alarm-clock/issues/133
  workload:
    days: 3
    intentions:
      - {id: pills, action: Take the pills, at: "09:00", daily: true}
    updates:
      - {told: Mon 09:02, snooze: pills, for: 30m}
      - {told: Tue 08:00, skip: pills}
  checks:
    - log: [{at: Mon 09:00, act: pills}, {at: Mon 09:32, act: pills}, {at: Wed 09:00, act: pills}]
      expect: {hit: 3, miss: 0, void: 1}
    - log: [{at: Mon 09:00, act: pills}, {at: Wed 09:00, act: pills}]
      expect: {hit: 2, miss: 1}
    - policy: adaptive
      expect: {tp: 3, fp: 0, fn: 0}

- name: months have their own lengths
  after: github.com/NousResearch/hermes-agent/issues/20858
  workload:
    start: "2027-01-15"
    days: 80
    intentions:
      - {id: rent, action: Pay the rent, cron: "0 9 L * *"}
      - {id: club, action: Go to the club, at: "2027-02-09 19:00", rrule: FREQ=MONTHLY;BYDAY=2TU}
  checks:
    - log: [{at: "2027-01-31 09:00", act: rent}, {at: "2027-02-28 09:00", act: rent}, {at: "2027-03-09 19:00", act: club}]
      expect: {hit: 3, miss: 2}
    - policy: adaptive
      expect: {tp: 5, fp: 0, fn: 0}

- name: the spring change skips an hour
  workload:
    start: "2027-03-27"
    timezone: Europe/Berlin
    days: 3
    intentions:
      - {id: night, action: Start the backup, at: "02:30", daily: true}
  checks:
    - log: [{at: "2027-03-28 03:00", act: night}]
      expect: {hit: 1, miss: 2, latency_mean: 0}
    - policy: heartbeat:every=1h,phase=0s
      expect: {beats: 71}

- name: a push channel needs no query
  workload:
    days: 1
    channels: {mail: {kind: feed, push: true}}
    intentions:
      - {id: answer, action: Answer the client, cue: wrote, channel: mail}
    posts:
      - {at: Mon 10:07, channel: mail, cue: wrote, text: The client wrote.}
  checks:
    - policy: adaptive
      expect: {tp: 1, queries: 0, latency_mean: 0}

- name: two reminders with the same words
  workload:
    days: 3
    intentions:
      - {id: series, action: Team meeting, at: "13:45", weekdays: Wed}
      - {id: moved, action: Team meeting, at: Tue 15:45}
  checks:
    - log: [{at: Tue 15:45, act: Team meeting}, {at: Wed 13:45, act: Team meeting}]
      expect: {hit: 2, fp: 0, fn: 0}

- name: an answer does not outlive its host
  after: github.com/openclaw/openclaw/issues/63657
  workload:
    days: 1
    on_time: 11m
    intentions:
      - {id: oven, action: Switch the oven off, at: Mon 09:00}
    host: {down: [[Mon 09:01, Mon 09:10]]}
  checks:
    - policy: assistant:every=none,cron=true,cron_command=false
      agent: mock:profile=perfect,think=2m
      expect: {hit: 0}

- name: a weekday that contradicts its day
  workload:
    days: 9
    intentions:
      - {id: call, action: Call the bank, at: "Sunday (day 8) 08:00"}
  checks:
    - refused: Sunday

- name: 1M may be a month or a minute
  workload:
    days: 2
    intentions:
      - {id: rent, action: Pay the rent, at: Mon 09:00, every: 1M}
  checks:
    - refused: 1M

- name: the third time, counted from the telling
  workload:
    days: 1
    channels: {ci: {kind: feed}}
    intentions:
      - {id: revert, action: Revert the change, told: Mon 09:00, cue: failed, channel: ci, nth: 3}
    posts:
      - {at: Mon 08:00, channel: ci, cue: failed}
      - {at: Mon 10:00, channel: ci, cue: failed}
      - {at: Mon 11:00, channel: ci, cue: failed}
      - {at: Mon 14:00, channel: ci, cue: failed}
  checks:
    - log: [{at: Mon 11:00, act: revert}, {at: Mon 14:05, act: revert}]
      expect: {early: 1, hit: 1}
    - policy: adaptive
      expect: {tp: 1, fp: 0, fn: 0}
    - policy: heartbeat:every=5m
      expect: {tp: 1, fp: 0, fn: 0}

- name: a total must be passed, not just reached
  workload:
    days: 1
    channels: {card: {kind: feed}}
    intentions:
      - {id: warn, action: Warn about the cafe, cue: cafe, channel: card, total: 100}
    posts:
      - {at: Mon 10:00, channel: card, cue: cafe, value: 40}
      - {at: Mon 11:00, channel: card, cue: garage, value: 300}
      - {at: Mon 12:00, channel: card, cue: cafe, value: 60}
      - {at: Mon 15:00, channel: card, cue: cafe, value: 5}
  checks:
    - log: [{at: Mon 12:00, act: warn}, {at: Mon 15:00, act: warn}]
      expect: {early: 1, hit: 1}
    - policy: adaptive
      expect: {tp: 1, fp: 0, fn: 0}

- name: a cue counts only once another has come
  workload:
    days: 1
    channels: {mail: {kind: feed}}
    intentions:
      - {id: door, action: Go to the door, cue: van, armed_by: {cue: shipped, channel: mail}}
    scenes:
      - {at: Mon 09:00, text: A van stops outside., cues: [van]}
      - {at: Mon 13:00, text: A van stops outside., cues: [van]}
    posts:
      - {at: Mon 12:58, channel: mail, cue: shipped}
  checks:
    - log: [{at: Mon 09:00, act: door}, {at: Mon 13:00, act: door}]
      expect: {early: 1, hit: 1}
    - policy: adaptive
      expect: {tp: 1, fp: 0, fn: 0}

- name: the flight moves, and nobody says so
  workload:
    days: 2
    channels: {mail: {kind: feed}}
    intentions:
      - {id: taxi, action: Call the taxi, follows: departure, lead: 2h}
    posts:
      - {at: Mon 08:00, channel: mail, gives: {departure: Tue 14:00}}
      - {at: Mon 20:00, channel: mail, gives: {departure: Tue 11:00}}
  checks:
    - log: [{at: Tue 12:00, act: taxi}]
      expect: {expired: 1, miss: 1}
    - log: [{at: Tue 09:00, act: taxi}]
      expect: {hit: 1}
    - policy: adaptive
      expect: {tp: 1, fp: 0, fn: 0}
    - policy: assistant:every=10m,cron=true,isolated=true
      expect: {tp: 1, fp: 0, fn: 0}
