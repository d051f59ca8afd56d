// The report's timeline. Its view is in the address, and all that it shows follows from that.

const DAYS_SHOWN = 7;
const NOTHING = "nothing";
const OF_OTHERS = ["scene", "post", "wake", "no wake", "reading", "model", "fault", "act", "…"];
const data = JSON.parse(byId("data").textContent);
const text = (numbers) => numbers.map((number) => data.lines[number]).join("\n");
const clock = (hours) => new Date(Math.floor(hours * 60 + 0.04) * 60000).toISOString().slice(11, 16);
const unique = (items) => [...new Set(items)];
let drawnFor = null;

function view() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [first, second] = data.runs;
  return {
    week: given.get("week") ?? first.week,
    left: given.get("left") ?? first.arm,
    right: given.get("right") ?? (second?.week === first.week ? second.arm : NOTHING),
    from: given.get("from") ?? "0",
    failures: given.get("failures") ?? "",
    run: given.get("run") ?? "",
    story: given.get("story") ?? "",
  };
}

const address = (changes) => `#${new URLSearchParams(Object.entries({ ...view(), ...changes }).filter(([, value]) => value))}`;
const runOf = (week, arm) => data.runs.find((run) => run.week === week && run.arm === arm);

function go(changes, state = null) {
  history.pushState(state, "", address(changes));
  render();
}

function marksOf(run, rank) {
  return run.marks.map((packed) => {
    const values = packed.map((value) => (Array.isArray(value) ? text(value) : value));
    const mark = Object.fromEntries(data.fields.map((field, index) => [field, values[index]]));
    const isTimed = mark.end - mark.start < 24 && !mark.label;
    const tip = isTimed ? `${clock(mark.start)}\n${mark.tip}` : mark.tip;
    return { ...mark, tip, rank, side: "AB"[rank], run: run.id, heading: run.days[mark.day] };
  });
}

function shownMarks(runs, { from, failures }) {
  const marks = runs.flatMap((run, rank) => (run ? marksOf(run, rank) : []));
  const own = marks.filter(({ day }) => day >= +from && day < +from + DAYS_SHOWN);
  if (!failures) return own;
  const failed = own.filter(({ kind }) => kind === "failed lane");
  const [days, lanes] = ["day", "lane"].map((key) => new Set(failed.map((mark) => mark[key])));
  return own.filter(({ day, lane }) => days.has(day) && (!lane || lanes.has(lane)));
}

// A choice is kept even where the page lacks its run. It is then said to be missing.
function offer(id, options, chosen) {
  const all = new Map(options);
  if (!all.has(chosen)) all.set(chosen, chosen);
  byId(id).replaceChildren(...[...all].map(([value, label]) => new Option(label, value)));
  byId(id).value = chosen;
}

function setControls({ week, left, right, from, failures }) {
  const named = (names) => unique(names).map((name) => [name, name]);
  const own = data.runs.filter((run) => run.week === week);
  const arms = own.map((run) => run.arm);
  const days = own[0]?.days.length ?? 0;
  const starts = [...Array(days).keys()].filter((day) => day % DAYS_SHOWN === 0);
  offer("week", named(data.runs.map((run) => run.week)), week);
  offer("left", named(arms), left);
  offer("right", named([...arms, NOTHING]), right);
  offer("from", starts.map((day) => [`${day}`, `${day + 1} to ${Math.min(days, day + DAYS_SHOWN)}`]), from);
  byId("from").parentElement.hidden = starts.length < 2;
  byId("failures").checked = Boolean(failures);
}

async function draw(now) {
  const arms = [now.left, now.right].filter((arm, rank) => !(rank && arm === NOTHING));
  const runs = arms.map((arm) => runOf(now.week, arm));
  const scores = runs.map((run, rank) => {
    const words = run ? `${run.score}. Run ${run.id}.` : "this page does not hold its run of this week.";
    return make("div", "", make("b", "", `${"AB"[rank]}: ${arms[rank]}`), `: ${words}`);
  });
  const marks = shownMarks(runs, now);
  if (!marks.length && runs.some(Boolean)) scores.push(make("p", "", "Nothing went wrong in these days."));
  byId("scores").replaceChildren(...scores);
  byId("days").hidden = !marks.length;
  if (marks.length) await drawChart(byId("days"), JSON.parse(byId("timeline").textContent), marks);
  for (const name of byId("days").querySelectorAll("text[aria-label]")) {
    name.setAttribute("tabindex", 0);
    name.setAttribute("role", "button");
    name.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the same key would press the story's Close button
      openStory(name.__data__.datum);
    };
  }
}

// A name stands for both runs, and opens the story of one in which something went wrong.
function openStory({ lane, run: id, kind }) {
  const { week, left, right } = view();
  const runs = [left, right].map((arm) => runOf(week, arm));
  const failing = kind === "name" && runs.find((run) => run?.stories[lane]?.failure);
  go({ run: failing ? failing.id : id, story: lane }, { opened: true });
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

function tell({ run: id, story: key }) {
  const run = data.runs.find((one) => one.id === id);
  const story = run && Object.hasOwn(run.stories, key) && run.stories[key];
  if (!story) return byId("story").close();
  const events = story.story.map(([when, kind, lines]) => {
    const cells = [make("span", "", when), make("b", "", kind), make("span", "", text(lines))];
    return make("div", OF_OTHERS.includes(kind) ? "event" : "event own", ...cells);
  });
  byId("told").replaceChildren(
    make("h3", "", text(story.title)),
    make("small", "", `${run.arm}. ${run.week}. Run ${run.id}.`),
    make("p", "verdict", story.verdict),
    ...events,
    ...callParts(run, story.call),
  );
  tip.hidden = true;
  byId("story").showModal();
  byId("story").scrollTop = 0;
}

async function render() {
  const now = view();
  const key = JSON.stringify([{ ...now, run: "", story: "" }, phone.matches]);
  setControls(now);
  tell(now);
  if (key === drawnFor) return;
  drawnFor = key;
  await draw(now);
}

function closed() {
  if (!view().story) return; // it was the address that closed it
  if (history.state?.opened) history.back();
  else history.replaceState(null, "", address({ run: "", story: "" }));
}

if (data.runs?.length) {
  for (const id of ["week", "left", "right", "from"]) byId(id).onchange = () => go({ [id]: byId(id).value });
  byId("failures").onchange = () => go({ failures: byId("failures").checked ? "1" : "" });
  byId("story").onclose = closed;
  byId("days").onclick = (event) => {
    const datum = pointedAt(byId("days"), event);
    if (datum?.lane) openStory(datum);
  };
  withTips(byId("days"));
  addEventListener("popstate", render);
  phone.addEventListener("change", render);
  byId("explorer").hidden = false;
  render().then(() => location.hash && byId("runs").scrollIntoView());
}
