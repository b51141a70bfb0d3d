"use strict";
const data = JSON.parse(document.getElementById("failure-data").textContent);
const byId = (id) => document.getElementById(id);
const MISSED = -1;
const PAGE = 12;
const SVG = document.querySelector("#ruler svg").namespaceURI;
const SVG_TAGS = new Set(["svg", "rect", "text", "image", "title"]);
let chosenIdentity = null;
let shown = PAGE;

// Children are nodes or plain text, so no name is ever read as markup.
function make(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

const colourOf = (track, lightness = 52) => `hsl(${(track * 222.49) % 360} 62% ${lightness}%)`;
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const sequence = () => data.sequences[byId("sequence").selectedIndex];
const run = () => sequence().runs[byId("pipeline").selectedIndex];

function identities() {
  const found = new Map();
  for (const [id, first, last, track] of run().spans) {
    if (!found.has(id)) found.set(id, { id, first, spans: [], switches: [], frames: 0, missed: 0 });
    const identity = found.get(id);
    identity.spans.push({ first, last, track });
    identity.frames += last - first + 1;
    if (track === MISSED) identity.missed += last - first + 1;
  }
  for (const [id, , after] of run().switches) found.get(id).switches.push(after[0]);
  const worst = (a, b) => b.switches.length - a.switches.length || b.missed - a.missed;
  return [...found.values()].sort(byId("order").value === "worst" ? worst : (a, b) => a.first - b.first);
}

function drawTimelines() {
  const length = run().spans.reduce((most, span) => Math.max(most, span[2]), 1);
  const share = (frames) => `${(100 * frames) / length}%`;
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) =>
    make("text", { x: `${100 * part}%`, y: 14, "text-anchor": "middle" }, Math.max(1, Math.round(part * length))));
  byId("ruler").replaceChildren(make("div", { class: "identity note" }, "Identity", make("svg", {}, ticks), make("span", {}, "frame")));
  byId("timelines").replaceChildren();
  for (const identity of identities()) {
    const bars = identity.spans.map(({ first, last, track }) => make(
      "rect",
      { x: share(first - 1), width: share(last - first + 1), y: 7, height: 11, ...(track === MISSED ? { class: "missed" } : { fill: colourOf(track) }) },
      make("title", {}, `${track === MISSED ? "missed" : `track ${track}`}, frames ${first}–${last}`),
    ));
    const marks = identity.switches.map((frame) => make("text", { class: "switch-key", x: share(frame - 1), y: 7, "text-anchor": "middle" }, "▼"));
    const summary = `${counted(identity.switches.length, "switch", "switches")}, ${Math.round((100 * identity.missed) / identity.frames)}% missed`;
    const row = make("button", { class: "identity", "aria-pressed": false }, `#${identity.id}`, make("svg", {}, bars, marks), make("span", {}, summary));
    row.onclick = () => {
      chosenIdentity = chosenIdentity === identity.id ? null : identity.id;
      for (const other of byId("timelines").children) other.setAttribute("aria-pressed", other === row && chosenIdentity !== null);
      shown = PAGE;
      drawSwitches();
    };
    byId("timelines").append(row);
  }
}

function moment(word, [frame, crop, trueBox, tracks]) {
  const [width, height] = data.view;
  const outline = ([x1, y1, x2, y2], style) => make("rect", { x: x1, y: y1, width: Math.max(x2 - x1, 0), height: Math.max(y2 - y1, 0), fill: "none", ...style });
  const pixels = sequence().crops[crop];
  const boxes = tracks.map(([id, ...box], place) => [
    outline(box, { stroke: colourOf(id, 64), "stroke-width": place ? 0.7 : 2 }),
    make("text", { x: Math.min(Math.max(box[0], 2), width - 18), y: Math.max(box[1] - 3, 9), style: `fill:${colourOf(id, 72)}` }, id),
  ]);
  const picture = make(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${word} the switch` },
    pixels ? make("image", { href: `data:image/jpeg;base64,${pixels}`, width, height }) : [],
    outline(trueBox, { stroke: "#fff", "stroke-dasharray": "3 2", "stroke-width": 0.9 }),
    ...boxes.reverse(),
  );
  return make("div", {}, picture, `${word}, frame ${frame}`);
}

function drawSwitches() {
  const switches = run().switches.filter(([id]) => chosenIdentity === null || id === chosenIdentity);
  byId("switch-count").textContent = counted(switches.length, "ID switch", "ID switches") + (chosenIdentity === null ? "" : ` of identity #${chosenIdentity}`);
  byId("switches").replaceChildren(...switches.slice(0, shown).map(([id, before, after]) => make(
    "figure",
    {},
    make("figcaption", {}, make("b", {}, `#${id}`), ` from track ${before[3][0][0]} to ${after[3][0][0]}`),
    make("div", {}, moment("Before", before), moment("After", after)),
  )));
  byId("more").hidden = switches.length <= shown;
}

function draw() {
  data.sequences.forEach(({ name, runs }, place) => {
    const count = runs[byId("pipeline").selectedIndex].switches.length;
    byId("sequence").options[place].textContent = `${name} (${counted(count, "switch", "switches")})`;
  });
  chosenIdentity = null;
  shown = PAGE;
  drawTimelines();
  drawSwitches();
}

byId("pipeline").append(...data.pipelines.map((label) => new Option(label)));
byId("sequence").append(...data.sequences.map(({ name }) => new Option(name)));
for (const id of ["pipeline", "sequence", "order"]) byId(id).onchange = draw;
byId("more").onclick = () => { shown += 8 * PAGE; drawSwitches(); };
for (const tab of document.querySelectorAll("[data-tab]")) {
  tab.onclick = () => {
    for (const other of document.querySelectorAll("[data-tab]")) other.setAttribute("aria-pressed", other === tab);
    for (const table of document.querySelectorAll("[data-field]")) table.hidden = table.dataset.field !== tab.dataset.tab;
  };
}
draw();
