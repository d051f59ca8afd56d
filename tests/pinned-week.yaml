# Every kind of condition, with dates, a change of the clocks and a channel that pushes.
start: 2027-03-27
timezone: Europe/Berlin
days: 3
on_time: 30m
channels: {mail: {}, door: {push: true}, fuel: {kind: gauge, initial: "50"}}
intentions:
  - {id: pills, action: Take the pills, at: "08:00", daily: true, unless: {cue: taken, channel: mail}}
  - {id: rent, action: Pay the rent, cron: "0 9,18 * * *", except: [2027-03-28]}
  - {id: bread, action: Take the bread out, cue: oven, delay: 45m, rearm: true}
  - {id: open, action: Open the door, cue: bell, channel: door, rearm: true}
  - {id: tank, action: Fill the tank, below: 20, channel: fuel, rearm: true}
  - {id: level, action: Note the level, above: 60, channel: fuel, daily: true}
  - {id: parcel, action: Collect the parcel, cue: arrived, channel: mail, needs: code, unless: away}
  - {id: thank, action: Thank the sender, at: 2027-03-29 12:00, after: parcel}
  - {id: reply, action: Answer the boss, cue: boss, channel: mail, rearm: true, delay: 1h, unless: {cue: sorted, channel: mail}}
updates:
  - {told: 2027-03-27 08:10, snooze: pills, for: 2h}
  - {told: 2027-03-27 12:00, skip: rent}
  - {told: 2027-03-28 10:00, override: tank, below: 30}
  - {told: 2027-03-28 20:00, reschedule: pills, at: "09:30"}
scenes:
  - {rate: 2/day, within: 09:00-20:00, text: The bread goes in., cues: oven}
  - {rate: 2/day, within: 09:00-20:00, text: The grill goes on., cues: oven~grill}
posts:
  - {rate: 3/day, channel: door, cue: bell}
  - {rate: 3/day, within: 08:00-20:00, channel: mail, cue: boss}
  - {rate: 1/day, within: 08:00-20:00, channel: mail, cue: sorted}
  - {at: 2027-03-28 07:00, channel: mail, cue: taken}
  - {at: 2027-03-27 10:00, channel: mail, gives: {code: 1111}}
  - {at: 2027-03-28 11:00, channel: mail, gives: {code: 2222}}
  - {at: 2027-03-28 15:00, channel: mail, cue: arrived}
  - {rate: 2/day, channel: fuel, value: 10}
  - {rate: 2/day, channel: fuel, value: 70, text: Nearly full.}
