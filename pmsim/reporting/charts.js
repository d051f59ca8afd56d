// The report's charts, their tips, and its buttons. Users' text only ever goes into text nodes.

const REACH = 16; // pixels from a mark at which it still counts as pointed at
// `ast` has Vega interpret its expressions, which the page's policy does not let it compile.
const OPTIONS = { mode: "vega-lite", renderer: "svg", actions: false, ast: true, tooltip: false };
const byId = (id) => document.getElementById(id);
const phone = matchMedia("(max-width: 48rem)");
const tip = byId("tip");
const views = new WeakMap();

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

async function drawChart(holder, specs, values) {
  const spec = structuredClone(phone.matches ? specs.narrow : specs.wide);
  if (values) spec.data = { values };
  const canvas = make("div", "");
  const drawing = vegaEmbed(canvas, spec, OPTIONS);
  views.get(holder)?.then((old) => old.finalize());
  views.set(holder, drawing);
  await drawing;
  if (views.get(holder) === drawing) holder.replaceChildren(canvas);
}

// The datum of the mark that is nearest to a pointer. A small one wins over what lies behind it.
function pointedAt(holder, { clientX: x, clientY: y }) {
  let best = { cost: REACH };
  for (const mark of holder.querySelectorAll(".role-mark > *")) {
    const datum = mark.__data__?.datum;
    if (!datum?.tip) continue;
    const box = mark.getBoundingClientRect();
    const across = Math.max(box.left - x, x - box.right, 0);
    const down = Math.max(box.top - y, y - box.bottom, 0);
    const cost = Math.hypot(across, 2 * down) + (Math.max(box.width, box.height) > 2 * REACH ? 6 : 0);
    if (cost <= best.cost) best = { cost, datum };
  }
  return best.datum;
}

function showTip(holder, event) {
  const datum = pointedAt(holder, event);
  tip.hidden = !datum;
  holder.style.cursor = datum?.lane ? "pointer" : "";
  if (!datum) return;
  const { clientX: x, clientY: y } = event;
  tip.textContent = datum.tip;
  tip.style.left = `${scrollX + Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${scrollY + (y > innerHeight / 2 ? y - tip.offsetHeight - 16 : y + 20)}px`;
}

// A finger leaves as soon as it has tapped, so its tip stays until the next tap.
function withTips(holder) {
  holder.addEventListener("pointermove", (event) => event.pointerType === "mouse" && showTip(holder, event));
  holder.addEventListener("pointerup", (event) => showTip(holder, event));
  holder.addEventListener("pointerleave", (event) => (tip.hidden ||= event.pointerType === "mouse"));
}

addEventListener("pointerdown", () => (tip.hidden = true));

for (const holder of document.querySelectorAll(".chart")) {
  const specs = JSON.parse(holder.textContent);
  withTips(holder);
  drawChart(holder, specs);
  phone.addEventListener("change", () => drawChart(holder, specs));
}

for (const button of document.querySelectorAll(".copy")) {
  button.onclick = async () => {
    const code = button.nextElementSibling;
    getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  };
}

// The address holds the timeline's view, so a link within the page must leave it alone.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    byId(link.hash.slice(1)).scrollIntoView();
  };
}
