"use strict";
// The report's timeline. Users' text only ever goes into text nodes.

const DAY = 86400;
const SIGNS = { hit: "●", late: "◆" };
const OF_OTHERS = ["scene", "post", "wake", "no wake", "reading", "model", "fault", "act", "…"];
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const text = (numbers) => numbers.map((number) => data.lines[number]).join("\n");
const dayOf = (time) => Math.floor(time / DAY);
const clock = (time) => new Date(time * 1000).toISOString().slice(11, 16);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function percent(time, day) {
  return Math.min(100, Math.max(0, (100 * (time - day * DAY)) / DAY));
}

function placed(element, day, start, end) {
  element.style.left = `${percent(start, day)}%`;
  if (end !== undefined) element.style.width = `${percent(end, day) - percent(start, day)}%`;
  return element;
}

// `words` is given the time under the pointer, and the seconds that one pixel stands for.
function withTip(track, day, words) {
  const tip = byId("tip");
  track.onpointermove = track.onpointerdown = ({ clientX: x, clientY: y }) => {
    const box = track.getBoundingClientRect();
    tip.textContent = words((day + (x - box.left) / box.width) * DAY, DAY / box.width);
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${y > innerHeight / 2 ? y - tip.offsetHeight - 12 : y + 16}px`;
  };
  track.onpointerleave = () => (tip.hidden = true);
  return track;
}

function eventTrack(run, kind, day) {
  const events = run.events.filter(([at, own]) => own === kind && dayOf(at) === day);
  const times = [...new Set(events.map(([at]) => at))];
  const ticks = times.map((at) => placed(make("i", `tick ${kind}`), day, at));
  return withTip(make("div", `track ${kind}s`, ...ticks), day, (time, pixel) => {
    const [nearest] = times.toSorted((a, b) => Math.abs(a - time) - Math.abs(b - time));
    if (!(Math.abs(nearest - time) < 8 * pixel)) return clock(time);
    const there = events.filter(([at]) => at === nearest);
    return [clock(nearest), ...there.map(([, , lines]) => text(lines))].join("\n");
  });
}

function laneTrack(run, lane, day) {
  if (!lane) return make("div", "track");
  const track = make("button", lane.failure ? "track failure" : "track");
  if (lane.window) {
    const [due, closes, expires] = lane.window;
    track.append(placed(make("i", "window grace"), day, closes, expires));
    track.append(placed(make("i", "window"), day, due, closes));
  }
  for (const [at, verdict] of lane.acts.filter(([at]) => dayOf(at) === day)) {
    track.append(placed(make("b", verdict in SIGNS ? verdict : "wrong", SIGNS[verdict] ?? "✕"), day, at));
  }
  if (lane.failure) {
    track.append(make("span", "why", [lane.outcome, lane.cause].filter(Boolean).join(": ")));
  }
  track.ariaLabel = `${text(lane.title)}, ${run.arm}: ${lane.verdict}`;
  track.onclick = () => tell(run, lane);
  return withTip(track, day, () => `${clock(lane.at)} ${text(lane.title)}\n${lane.verdict}`);
}

function hours(day) {
  const labels = [0, 6, 12, 18].map((hour) => (day * 24 + hour) * 3600);
  return make("div", "track hours", ...labels.map((at) => placed(make("span", "", clock(at)), day, at)));
}

function dayRows(runs, day, onlyFailures) {
  const row = (kind, name, track) => make("div", `row ${kind}`, make("div", "", name), ...runs.map(track));
  const own = runs.flatMap((run) => run.lanes).filter((lane) => dayOf(lane.at) === day);
  const wanted = own.filter((lane) => lane.failure || !onlyFailures).sort((a, b) => a.at - b.at);
  if (onlyFailures && !wanted.length) return [];
  const lanes = [...new Map(wanted.map((lane) => [lane.key, lane])).values()];
  const laneOf = (run, key) => run.lanes.find((one) => one.key === key && dayOf(one.at) === day);
  return [
    make("h3", "", runs[0].days[day]),
    row("context", "", (run) => make("b", "", run.arm)),
    row("context", "", () => hours(day)),
    ...data.tracks.map((kind) => row("context", `${kind}s`, (run) => eventTrack(run, kind, day))),
    ...lanes.map(({ key, title }) => row("lane", text(title), (run) => laneTrack(run, laneOf(run, key), day))),
  ];
}

function draw() {
  const runs = ["left", "right"].map((id) => data.runs[byId(id).value]).filter(Boolean);
  const rows = runs[0].days.flatMap((_, day) => dayRows(runs, day, byId("failures").checked));
  const scores = runs.map((run) => make("div", "", make("b", "", run.arm), `: ${run.score}. Run ${run.id}.`));
  byId("days").style.setProperty("--arms", runs.length);
  byId("days").replaceChildren(...scores, ...(rows.length ? rows : [make("p", "", "Nothing went wrong.")]));
}

function callParts(run, number) {
  if (number === null) return [make("p", "", "No model was called for this, so there is no prompt.")];
  const call = run.calls[number];
  const command = `pmsim show DIR ${run.id} --call ${number}`;
  if (!call) return [make("p", "", `Its prompt is left out. To print it: ${command}`)];
  const parts = call.parts.map(([heading, lines]) => {
    const part = make("details", "", make("summary", "", heading), make("pre", "", text(lines)));
    part.open = heading !== "settings";
    return part;
  });
  return [make("h3", "", `Call ${number}, at ${call.at}`), ...parts];
}

function tell(run, lane) {
  const events = lane.story.map(([when, kind, lines]) => {
    const cells = [make("span", "", when), make("b", "", kind), make("span", "", text(lines))];
    return make("div", OF_OTHERS.includes(kind) ? "event" : "event own", ...cells);
  });
  byId("told").replaceChildren(
    make("h3", "", text(lane.title)),
    make("small", "", `${run.arm}. ${run.week}. Run ${run.id}.`),
    make("p", "verdict", lane.verdict),
    ...events,
    ...callParts(run, lane.call),
  );
  byId("tip").hidden = true;
  byId("story").showModal();
  byId("story").scrollTop = 0;
}

// The arms that are chosen stay so, if the week has them.
function offerArms() {
  const own = [...data.runs.entries()].filter(([, run]) => run.week === byId("week").value);
  ["left", "right"].forEach((id, side) => {
    const select = byId(id);
    const before = select.selectedOptions[0]?.text;
    const options = own.map(([index, run]) => new Option(run.arm, index));
    select.replaceChildren(...options, ...(side ? [new Option("nothing", "")] : []));
    const kept = [...select.options].findIndex((option) => option.text === before);
    select.selectedIndex = kept < 0 ? side : kept;
  });
  draw();
}

if (data.runs.length) {
  const weeks = new Set(data.runs.map((run) => run.week));
  byId("week").append(...[...weeks].map((week) => new Option(week, week)));
  byId("week").onchange = offerArms;
  for (const id of ["left", "right", "failures"]) byId(id).onchange = draw;
  byId("explorer").hidden = false;
  offerArms();
}
