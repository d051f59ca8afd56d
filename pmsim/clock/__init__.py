"""Times, the calendar, series and timers."""
