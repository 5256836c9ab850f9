"use strict";

const PAGE_ROWS = 25;
// Text longer than this may be clipped on a phone, so its row can be opened to show it whole.
const LONG_TEXT = 20;
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TOTAL_LABELS = new Map([
  ["bytes", "Bytes"],
  ["hosts", "Hosts"],
  ["clients", "Clients"],
  ["first_seen", "First seen"],
  ["last_seen", "Last seen"],
]);

const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const columnIndex = (name) => data.columns.findIndex((column) => column.name === name);
const kindIndex = columnIndex("site") < 0 ? -1 : columnIndex("host_kind");

const plain = new Intl.NumberFormat("en-US").format;
const rounded = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 }).format;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (count, noun) => `${plain(count)} ${noun}${count === 1 ? "" : "s"}`;
const wallClock = (stamp) => stamp.replace("T", " ").replace(/(\.\d+)?(Z|[+-]\d\d:\d\d)$/, "");

function share(part, whole) {
  if (!whole) return "";
  const percent = (100 * part) / whole;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function byteSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  let unit = 0;
  for (; bytes >= 999.5 && unit < units.length - 1; unit++) bytes /= 1000;
  return `${rounded(bytes)} ${units[unit]}`;
}

// Control and direction characters would let a logged value hide or pass for another.
function visible(text) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escape);
}

function element(tag, className = "", text = "") {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.textContent = visible(text);
  return node;
}

function clipped(text) {
  return Object.assign(element("span", "clip", text), { title: visible(text) });
}

function valueElement(tag, kind, value) {
  if (value === null) return element(tag, "muted", "–");
  const titled = (text, title) => Object.assign(element(tag, kind, text), { title });
  if (kind === "bytes") return titled(byteSize(value), counted(value, "byte"));
  if (kind === "millis") return element(tag, kind, `${value < 100 ? rounded(value) : plain(Math.round(value))} ms`);
  if (kind === "time") return titled(wallClock(value), value);
  return element(tag, kind, kind === "count" ? plain(value) : value);
}

function addFact(list, name, kind, value, className = "") {
  const fact = element("div", className);
  fact.append(element("dt", "", name), valueElement("dd", kind, value));
  list.append(fact);
}

function fillBars(list, entries, whole) {
  const most = Math.max(1, ...entries.map(([, records]) => records));
  for (const [name, records] of entries) {
    const bar = element("span", "bar");
    bar.style.width = `${(100 * records) / most}%`;
    const item = element("li");
    item.append(clipped(name), bar, element("span", "number", plain(records)));
    item.append(element("span", "number muted", share(records, whole)));
    list.append(item);
  }
  return list;
}

function showSummary() {
  const keys = data.columns.filter((column) => column.is_key).map((column) => column.name);
  const named = keys.includes("site") ? keys.filter((name) => name !== "host_kind") : keys;
  if (named.length) find("#title").textContent = `Traffic by ${new Intl.ListFormat("en-GB").format(named)}`;

  const totals = find("#totals");
  addFact(totals, "Records", "count", data.records);
  if (data.site_count !== null) addFact(totals, "Sites", "count", data.site_count);
  for (const { name, kind, value } of data.totals) {
    addFact(totals, kind === "millis" ? `${name} duration` : (TOTAL_LABELS.get(name) ?? name), kind, value);
  }

  find("#top-sites").hidden = data.top_sites.length === 0;
  fillBars(find("#top-sites ol"), data.top_sites, data.records);
}

function showProvenance() {
  const { kinds, excluded, other_lines, unreadable } = data.accounting;
  const list = find("#accounting");
  const addGroup = (name, parts) => {
    const total = parts.reduce((sum, [, count]) => sum + count, 0);
    addFact(list, name, "count", total);
    for (const [part, count] of parts) addFact(list, part, "count", count, "part");
  };
  addGroup("Records read", kinds);
  addFact(list, "Left out by filters", "count", excluded);
  addFact(list, "In this report", "count", data.records);
  addFact(list, "Lines that are not records", "count", other_lines);
  addGroup("Unreadable values", unreadable);

  for (const [name, value] of data.settings) addFact(find("#settings"), name, "text", value);
  find("#list-version").textContent = data.list_version;
}

function addShape(svg, tag, attributes, text = "") {
  const node = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return svg.appendChild(node);
}

function countTicks(most) {
  const rough = Math.max(1, most / 5);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  return Array.from({ length: Math.ceil(Math.max(1, most) / step) + 1 }, (_, index) => index * step);
}

// Ticks fall on buckets, because only their labels tell the time in the report's zone.
function timeTicks(buckets, leastGap) {
  const rounds = [1, 5, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE);
  const round = rounds.find((length) => length >= leastGap) ?? DAY;
  const onRound = buckets.filter(({ label }) => Date.parse(`${wallClock(label).replace(" ", "T")}Z`) % round === 0);
  const ticks = [];
  for (const bucket of onRound.length > 1 ? onRound : buckets) {
    if (!ticks.length || bucket.start - ticks.at(-1).start >= leastGap) ticks.push(bucket);
  }
  return ticks;
}

function drawTimeAxis(svg, ticks, x, baseline) {
  const stamps = ticks.map(({ label }) => wallClock(label).split(" "));
  const times = stamps.map(([, time = "00:00:00"]) => time.replace(/:00$/, ""));
  const hasTimes = times.some((time) => time !== "00:00");
  ticks.forEach((tick, index) => {
    const [date] = stamps[index];
    const at = x(tick.start);
    const lines = hasTimes ? [times[index], date === stamps[index - 1]?.[0] ? "" : date] : [date];
    const centre = Math.min(at, svg.clientWidth - 32);
    addShape(svg, "line", { class: "rule", x1: at, x2: at, y1: baseline, y2: baseline + 5 });
    lines.forEach((line, row) => {
      addShape(svg, "text", { x: centre, y: baseline + 18 + 13 * row, "text-anchor": "middle" }, line);
    });
  });
}

function drawChart(svg, buckets, peak, step) {
  const [left, right, top, bottom] = [44, svg.clientWidth - 4, 10, svg.clientHeight - 36];
  const counts = countTicks(peak.records);
  // The margin keeps a lone bucket from filling the chart.
  const margin = Math.max(0, 6 * step - (buckets.at(-1).end - buckets[0].start)) / 2;
  const from = buckets[0].start - margin;
  const span = buckets.at(-1).end + margin - from;
  const x = (time) => left + ((time - from) / span) * (right - left);
  const y = (records) => bottom - (records / counts.at(-1)) * (bottom - top);

  svg.replaceChildren();
  for (const count of counts) {
    addShape(svg, "line", { class: "rule", x1: left, x2: right, y1: y(count), y2: y(count) });
    addShape(svg, "text", { x: left - 8, y: y(count) + 4, "text-anchor": "end" }, compact(count));
  }
  drawTimeAxis(svg, timeTicks(buckets, (84 / (right - left)) * span), x, bottom);

  const boxes = buckets.map(({ start, end, records }) => {
    const slot = x(end) - x(start);
    const gap = slot > 4 ? Math.min(slot / 6, 6) : 0;
    const width = Math.max(1, slot - gap);
    const edge = x(start) + gap / 2;
    const height = Math.max(1, bottom - y(records));
    return { middle: edge + width / 2, d: `M${edge} ${bottom}v${-height}h${width}v${height}z` };
  });
  addShape(svg, "path", { class: "buckets", d: boxes.map((box) => box.d).join("") });
  const guide = addShape(svg, "line", { class: "guide", y1: top, y2: bottom });
  return { boxes, guide, chosen: addShape(svg, "path", { class: "chosen" }) };
}

function showTimeline({ zone, every, step_ms: step, points }) {
  const buckets = points.map(([label, start, records], index) => {
    const next = points[index + 1]?.[1] ?? Infinity;
    // Days and months vary in length, which must not look like a gap.
    return { label, start, records, end: next - start < 1.5 * step ? next : start + step };
  });
  const peak = buckets.reduce((best, bucket) => (bucket.records > best.records ? bucket : best));
  const chart = find("#chart");
  let current = buckets.indexOf(peak);
  let drawing;

  function choose(index) {
    current = Math.max(0, Math.min(index, buckets.length - 1));
    const { label, records } = buckets[current];
    const { middle, d } = drawing.boxes[current];
    drawing.chosen.setAttribute("d", d);
    for (const end of ["x1", "x2"]) drawing.guide.setAttribute(end, middle);
    const amount = counted(records, "record");
    // The offset tells apart the two hours that share a name when clocks go back.
    const when = label.replace("T", " ").replace(/Z$/, " UTC").replace(/[+-]\d\d:\d\d$/, " $&");
    const remark = records === peak.records && buckets.length > 1 ? " · peak" : "";
    find("#readout").replaceChildren(element("strong", "", amount), element("span", "muted", when + remark));
    chart.setAttribute("aria-valuenow", current + 1);
    chart.setAttribute("aria-valuetext", `${when}: ${amount}`);
  }

  function redraw() {
    drawing = drawChart(find("#chart svg"), buckets, peak, step);
    choose(current);
  }

  function point(event) {
    const at = event.clientX - chart.getBoundingClientRect().left;
    const distances = drawing.boxes.map((box) => Math.abs(box.middle - at));
    choose(distances.indexOf(Math.min(...distances)));
  }

  chart.addEventListener("pointermove", point);
  chart.addEventListener("pointerdown", point);
  chart.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!move) return;
    event.preventDefault();
    choose(current + move);
  });

  const [first, last] = [buckets[0], buckets.at(-1)].map(({ label }) => wallClock(label).split(" ")[0]);
  find("#period").textContent = `${first === last ? first : `${first} to ${last}`} · ${zone}`;
  find("#timeline-unit").textContent = `Records per ${every} · ${zone}`;
  find("#timeline").hidden = false;
  chart.setAttribute("aria-valuemax", buckets.length);
  redraw();
  new ResizeObserver(redraw).observe(chart);
}

const isNumeric = (column) => column.kind !== "text" && column.kind !== "time";
const collate = new Intl.Collator("en", { numeric: true }).compare;

function compareCells({ kind }, a, b) {
  if (kind === "text") return collate(a, b);
  return kind === "time" ? Date.parse(a) - Date.parse(b) : a - b;
}

function sortRows(rows, { index, sign }) {
  return rows.slice().sort(({ cells: { [index]: a } }, { cells: { [index]: b } }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * compareCells(data.columns[index], a, b);
  });
}

function initialOrder() {
  const index = columnIndex(data.sorted_by);
  if (index < 0) return { index, sign: 1 };
  const column = data.columns[index];
  const values = data.rows.map((cells) => cells[index]).filter((value) => value !== null);
  const trend = values.length ? Math.sign(compareCells(column, values.at(-1), values[0])) : 0;
  return { index, sign: trend || (isNumeric(column) ? -1 : 1) };
}

function cellElement(column, value, cells) {
  if (column.name === "site" && value === null && cells[kindIndex]) {
    return element("td", "muted", `(${cells[kindIndex]})`);
  }
  const isText = column.kind === "text" && value !== null;
  // A number that is a key, such as a port, is a name and takes no separators.
  const kind = column.is_key && column.kind === "count" ? "text" : column.kind;
  const cell = isText ? element("td") : valueElement("td", kind, value);
  if (isText) cell.append(clipped(value));
  if (isNumeric(column)) cell.classList.add("number");
  return cell;
}

function hostsElement({ cells, hosts }) {
  const line = element("tr", "detail");
  const cell = Object.assign(line.insertCell(), { colSpan: cells.length });
  const list = fillBars(element("ol", "bars"), hosts, cells[columnIndex("records")]);
  cell.appendChild(element("div")).append(element("p", "muted", "Top hosts"), list);
  return line;
}

function rowElement(row) {
  const line = element("tr", "row");
  line.append(...data.columns.map((column, index) => cellElement(column, row.cells[index], row.cells)));
  line.cells[kindIndex]?.classList.add("minor");
  if (!row.canOpen) return line;

  const toggle = element("button", "toggle");
  toggle.setAttribute("aria-label", `Details of ${line.cells[0].textContent}`);
  toggle.setAttribute("aria-expanded", false);
  line.cells[0].prepend(toggle);
  let detail;
  line.addEventListener("click", (event) => {
    if (event.target !== toggle && !getSelection().isCollapsed) return;
    const isOpen = line.classList.toggle("open");
    toggle.setAttribute("aria-expanded", isOpen);
    if (isOpen && row.hosts.length) line.after((detail ??= hostsElement(row)));
    else detail?.remove();
  });
  return line;
}

function tableRow(cells, index) {
  const hosts = data.hosts?.[index] ?? [];
  const keys = cells.filter((value, column) => value !== null && data.columns[column].is_key);
  const isLong = (value, column) => data.columns[column].kind === "text" && value?.length > LONG_TEXT;
  const text = [...keys, ...hosts.map(([host]) => host)].join("\n").toLowerCase();
  return { cells, hosts, text, canOpen: hosts.length > 0 || cells.some(isLong) };
}

function showTable() {
  const search = find("#search");
  const omitted = data.row_count - data.rows.length;
  let rows = data.rows.map(tableRow);
  let matches = rows;
  let order = initialOrder();
  let first = 0;

  function describeRange(last) {
    const scope = omitted > 0 ? ` (${counted(omitted, "more row")} left out)` : "";
    if (!matches.length) return data.rows.length ? `No rows match${scope}` : "No records";
    const noun = matches.length < rows.length ? "matching row" : "row";
    return `${plain(first + 1)}–${plain(last)} of ${counted(matches.length, noun)}${scope}`;
  }

  function showPage(start) {
    first = start;
    const page = matches.slice(first, first + PAGE_ROWS);
    find("tbody").replaceChildren(...page.map(rowElement));
    find("#range").textContent = describeRange(first + page.length);
    find("#pages").hidden = matches.length <= PAGE_ROWS;
    // A disabled button would drop the keyboard's focus.
    find("#previous").setAttribute("aria-disabled", first === 0);
    find("#next").setAttribute("aria-disabled", first + PAGE_ROWS >= matches.length);
  }

  function turnTo(start) {
    if (start >= 0 && start < matches.length) showPage(start);
  }

  function refresh() {
    const words = search.value.toLowerCase().split(/\s+/);
    matches = rows.filter((row) => words.every((word) => row.text.includes(word)));
    headers.forEach((header, index) => {
      if (index === order.index) header.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
      else header.removeAttribute("aria-sort");
    });
    showPage(0);
  }

  const headers = data.columns.map((column, index) => {
    const header = Object.assign(element("th", isNumeric(column) ? "number" : ""), { scope: "col" });
    header.appendChild(element("button", "", column.name)).addEventListener("click", () => {
      order = { index, sign: index === order.index ? -order.sign : isNumeric(column) ? -1 : 1 };
      rows = sortRows(rows, order);
      refresh();
    });
    return header;
  });

  headers[kindIndex]?.classList.add("minor");
  find("thead tr").append(...headers);
  find("table").classList.toggle("expandable", rows.some((row) => row.canOpen));
  find("#previous").addEventListener("click", () => turnTo(first - PAGE_ROWS));
  find("#next").addEventListener("click", () => turnTo(first + PAGE_ROWS));
  search.addEventListener("input", refresh);
  search.placeholder = data.hosts ? "Search rows and their top hosts" : "Search rows";
  search.hidden = find("#scroller").hidden = rows.length === 0;
  if (omitted > 0) {
    find("#omitted").hidden = false;
    find("#omitted").textContent =
      `This table holds the first ${plain(rows.length)} of ${plain(data.row_count)} rows by ${data.sorted_by}. ` +
      `Search and sorting leave out the other ${counted(omitted, "row")}, with ` +
      `${counted(data.omitted_records, "record")} (${share(data.omitted_records, data.records)}).`;
  }
  refresh();
}

showSummary();
showTable();
showProvenance();
if (data.timeline?.points.length) showTimeline(data.timeline);
