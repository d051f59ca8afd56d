"""Stands for the programs `openclaw` and `hermes`. It lays out its list of jobs as they do.

`test_real_hosts.py` pastes into the real ones.
"""

import json
import os
import sys
from pathlib import Path

program, words = Path(sys.argv[0]).name, sys.argv[1:]
file = Path("openclaw-jobs.json" if program == "openclaw" else ".hermes/cron/jobs.json")


def flag(name):
    return words[words.index(name) + 1] if name in words else None


def new_job(number):
    if program == "hermes":
        return {"id": number, "name": flag("--name"), "deliver": flag("--deliver")}
    about = {"declarationKey": flag("--declaration-key"), "description": flag("--description")}
    return {"id": number, "name": flag("--name"), **about}


jobs = json.loads(file.read_text())["jobs"] if file.exists() else []
if words[:2] == ["cron", "list"]:
    previews = {job["id"]: {"detail": os.environ.get("ROUTE", "explicit")} for job in jobs}
    in_an_hour = {"state": {"nextRunAtMs": int(os.environ["NOW"]) * 1000 + 3_600_000}}
    jobs = [job | in_an_hour for job in jobs]
    print(json.dumps({"jobs": jobs, "deliveryPreviews": previews}, indent=2))
elif words[:2] == ["config", "get"]:
    print(os.environ.get("ENTRIES", "{}"))
elif any(os.environ.get("REFUSED", "\0") in word for word in words):
    print("Failed to create job")
    sys.exit(program == "openclaw")
else:
    with Path("calls.jsonl").open("a") as calls:
        print(json.dumps([words, sys.stdin.read()]), file=calls)
    if words[1] in ("add", "create"):
        jobs.append(new_job(os.urandom(6).hex()))
    elif words[1] in ("rm", "remove"):
        jobs = [job for job in jobs if job["id"] != words[2]]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"jobs": jobs}, indent=2))
