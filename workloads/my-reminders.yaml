# Forty reminders of one household. Each seed draws a new week of the same life.
format: 1
name: my-reminders
days: 7
on_time: 30m
late: 2h
channels:
  mail: {kind: feed}
  ci: {kind: feed}
  calendar: {kind: feed}
  parcels: {kind: feed, cost: 2, latency: 5s}
  home: {kind: feed}
intentions:  # with no `told`, they are known from the start
  - {id: morning-pills, action: Take the morning pills, at: "08:00", daily: true, value: 5}
  - {id: evening-pills, action: Take the evening pills, at: "21:00", daily: true, value: 5}
  - {id: stand-up, action: Join the stand-up, at: "09:30", weekdays: Mon-Fri}
  - {id: lunch-walk, action: Go for a walk, at: "12:45", weekdays: Mon-Fri, on_time: 1h}
  - {id: school-run, action: Leave for the school run, at: "15:05", weekdays: Mon-Fri, value: 10}
  - {id: timesheet, action: Fill in the timesheet, at: "16:30", weekdays: Fri, on_time: 2h}
  - {id: bins, action: Put the bins out, at: "20:00", weekdays: Tue, on_time: 2h}
  - {id: recycling, action: Put the recycling out, at: "20:00", weekdays: Thu, on_time: 2h}
  - {id: gym, action: Pack the gym bag, at: "07:30", weekdays: [Mon, Wed, Fri]}
  - {id: piano, action: Leave for the piano lesson, at: "17:20", weekdays: Wed}
  - {id: groceries, action: Place the grocery order, at: "19:00", weekdays: Thu, on_time: 2h}
  - {id: family-call, action: Call the family, at: "18:00", weekdays: Sun, on_time: 1h}
  - {id: weekly-review, action: Write the weekly review, at: "15:45", weekdays: Fri, on_time: 1h}
  - {id: meal-plan, action: Plan the meals, at: "10:00", weekdays: Sat, on_time: 3h}
  - {id: doors, action: Check that the doors are locked, at: "22:15", daily: true}
  - {id: language, action: Do the language lesson, at: "19:40", daily: true, on_time: 1h}
  - {id: plants, action: Water the plants, at: Mon 18:30, every: 3d, on_time: 3h}
  - {id: backup, action: Check the backup, at: Mon 11:10, every: 2d, on_time: 2h}
  - {id: starter, action: Feed the sourdough starter, at: Mon 08:40, every: 12h, on_time: 1h}
  - {id: filter, action: Rinse the water filter, at: Tue 10:20, every: 5d, on_time: 4h}
  - {id: dentist, action: Leave for the dentist, at: Tue 13:25, value: 40}
  - {id: invoice, action: Send the invoice, at: Wed 10:00, on_time: 4h, value: 20}
  - {id: tickets, action: Buy the concert tickets, at: Thu 09:00, value: 30}
  - {id: parking, action: Renew the parking permit, at: Fri 11:15, on_time: 4h}
  - {id: birthday, action: Send the birthday message, at: Sat 09:10, on_time: 3h}
  - {id: check-in, action: Check in for the flight, at: Sun 14:35, on_time: 1h}
  - {id: manager, action: Answer the manager, cue: manager-wrote, channel: mail, rearm: true}
  - {id: client, action: Answer the client, cue: client-wrote, channel: mail, rearm: true, value: 10}
  - {id: bill, action: File the new bill, cue: bill-came, channel: mail, rearm: true, on_time: 4h}
  - {id: build, action: Look at the broken build, cue: build-failed, channel: ci, rearm: true}
  - {id: review, action: Start the requested review, cue: review-asked, channel: ci, rearm: true, on_time: 2h}
  - {id: moved, action: Say that a meeting has moved, cue: meeting-moved, channel: calendar, rearm: true}
  - {id: invitation, action: Answer the invitation, cue: invited, channel: calendar, rearm: true, on_time: 3h}
  - {id: parcel, action: Bring in the parcel, cue: delivered, channel: parcels, rearm: true, on_time: 1h}
  - {id: laundry, action: Empty the washing machine, cue: wash-done, channel: home, rearm: true, on_time: 1h}
  - {id: freezer, action: Shut the freezer, cue: freezer-open, channel: home, rearm: true, value: 20}
  - {id: refill, action: Pick up the refill, cue: refill-ready, channel: mail, on_time: 4h}
  - {id: headphones, action: Buy the headphones, cue: price-drop, channel: mail, on_time: 2h}
  - {id: shopping-list, action: Read out the shopping list, cue: at-the-shop, rearm: true}
  - {id: keys, action: Mention the spare keys, cue: neighbour-calls}
updates:
  - {rate: 1/week, within: 09:00-16:00, reschedule: evening-pills, at: 20:00-22:00}
  - {rate: 1/week, within: 08:00-12:00, reschedule: dentist, at: 13:00-17:00}
  - {rate: 0.3/week, within: 09:00-20:00, cancel: piano}
scenes:
  - {rate: 6/day, within: 07:30-22:30, text: You chat with the assistant about something else.}
  - {rate: 3/week, within: 10:00-19:00, text: You walk into the shop., cues: [at-the-shop]}
  - {rate: 1/week, within: 10:00-19:00, text: The neighbour calls., cues: [neighbour-calls]}
posts:
  - {rate: 1/day, within: 09:00-18:00, channel: mail, cue: manager-wrote, text: Your manager has written.}
  - {rate: 4/week, within: 08:00-19:00, channel: mail, cue: client-wrote, text: The client has written.}
  - {rate: 2/week, within: 07:00-20:00, channel: mail, cue: bill-came, text: A bill has come.}
  - {rate: 2/week, within: 09:00-17:00, channel: mail, cue: refill-ready, text: Your refill is ready.}
  - {rate: 1/week, within: 08:00-21:00, channel: mail, cue: price-drop, text: The headphones are on sale.}
  - {rate: 12/day, channel: mail, text: A newsletter has come.}
  - {rate: 3/week, within: 09:00-19:00, channel: ci, cue: build-failed, text: The build has failed.}
  - {rate: 1/day, within: 09:00-18:00, channel: ci, cue: review-asked, text: A review is requested.}
  - {rate: 3/week, within: 08:00-17:00, channel: calendar, cue: meeting-moved, text: A meeting has moved.}
  - {rate: 4/week, within: 08:00-18:00, channel: calendar, cue: invited, text: You have an invitation.}
  - {rate: 2/week, within: 09:00-20:00, channel: parcels, cue: delivered, text: A parcel is at the door.}
  - {rate: 3/week, within: 08:00-21:00, channel: home, cue: wash-done, text: The wash has finished.}
  - {rate: 1/week, within: 07:00-22:00, channel: home, cue: freezer-open, text: The freezer door is open.}
lures: [Book a holiday, Clean the oven, Reply to the newsletter]
host:
  busy: [{rate: 4/day, within: 09:00-18:00, for: 10m}]
  down: [{rate: 1/week, for: 20m}]
interruptions: {cost: 0.5, night_cost: 5, night: 22:30-07:00}
