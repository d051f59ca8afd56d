# Settings for OpenClaw. Paste them into a shell while its gateway runs.
# Alerts go to the owner, so commands.ownerAllowFrom must name your chat.
# Jobs answer in your last chat, unless you give them --channel and --to.
# These settings are for 2027-03-01 to 2027-03-01. For later days, import and tune again.
# Reword any text that your assistant could not act on as it stands.
# Remove older jobs that only remind you of the same. Keep those that run a task.
openclaw config patch --stdin <<'END'
{
  "agents": {
    "defaults": {
      "heartbeat": {
        "every": "0m"
      }
    }
  }
}
END
openclaw cron add --name pmsim-flight --at 2027-03-01T05:40 --tz Europe/Berlin --session isolated --announce --message 'Remind me now: Check in'
openclaw cron add --name pmsim-pills --cron '0 8 * * *' --tz Europe/Berlin --exact --session isolated --announce --message 'Remind me now: Take the pills'
