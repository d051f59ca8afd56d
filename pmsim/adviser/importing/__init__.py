"""Calendars, job lists and logs of arrivals become a workload that a person can edit."""
