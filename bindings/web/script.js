// Only one page of rows is explained and drawn, which keeps long lists responsive.
const PAGE_ROWS = 100;
const EXAMPLES = ["www.example.co.uk", "https://shop.example.github.io/", "www.city.kobe.jp", "bücher.de", "example.com.."];

const find = (selector) => document.querySelector(selector);
const number = (count) => count.toLocaleString("en");
const body = find("tbody");
let library;
let values = [];
let kinds = [];
let chosen = 0;

function element(name, text = "", className = "") {
  return Object.assign(document.createElement(name), { textContent: text, className });
}

function askForText(question, asked = []) {
  const request = new TextEncoder().encode([question, ...asked].join("\n"));
  // A call may grow the memory, which detaches earlier views of it.
  const view = (length) => {
    const address = library.buffer(length) >>> 0;
    return new Uint8Array(library.memory.buffer, address, length);
  };
  view(request.length).set(request);
  return new TextDecoder().decode(view(library.answer(find("#icann").checked)));
}

const ask = (question, asked) => JSON.parse(askForText(question, asked));

function fillList(list, entries) {
  list.replaceChildren(...entries.flatMap(([title, text]) => [element("dt", title), element("dd", text)]));
}

function read() {
  const wasChosen = values[chosen];
  values = find("#values").value.split(/[\n\r,;]/).map((value) => value.trim()).filter(Boolean);
  kinds = ask("kinds", values);
  const counts = Object.entries(Object.groupBy(kinds, (kind) => kind)).map(([kind, all]) => `${number(all.length)} ${kind}`);
  const total = `${number(values.length)} ${values.length === 1 ? "value" : "values"}`;
  find("#status").textContent = values.length ? `${total}: ${counts.join(", ")}` : "Results appear here as you type.";
  find("#download").disabled = find("table").hidden = find("#detail").hidden = values.length === 0;
  // Examples would replace what was typed.
  find("#examples").hidden = values.length > 0;
  show(values[chosen] === wasChosen || chosen < PAGE_ROWS ? chosen : 0);
}

function show(index) {
  chosen = Math.max(0, Math.min(index, values.length - 1));
  const first = chosen - (chosen % PAGE_ROWS);
  const rows = ask("rows", values.slice(first, first + PAGE_ROWS));
  body.replaceChildren(...rows.flatMap((cells, offset) => drawRow(cells, first + offset)));
  find("#pages").hidden = values.length <= PAGE_ROWS;
  find("#range").textContent = `${number(first + 1)}–${number(first + rows.length)}`;
  find("#previous").disabled = first === 0;
  find("#next").disabled = first + PAGE_ROWS >= values.length;
  fillList(find("#detail dl"), ask("details", values.slice(chosen, chosen + 1)).flat());
}

function drawRow([value, ...cells], index) {
  const notes = cells.pop();
  const otherSpelling = cells.pop();
  const row = element("tr", "", `answer ${kinds[index]}${index === chosen ? " chosen" : ""}`);
  const button = Object.assign(element("button", value), { tabIndex: index === chosen ? 0 : -1 });
  row.append(element("td"), ...cells.map((cell) => element("td", cell || "–")));
  row.firstChild.append(button, element("div", otherSpelling, "muted"));
  // A click that ends a selection of text leaves it to be copied.
  row.onclick = () => getSelection().type === "Range" || choose(index);
  if (!notes) return [row];
  const below = element("tr", "", "notes");
  below.append(Object.assign(element("td", notes), { colSpan: cells.length + 1 }));
  return [row, below];
}

function choose(index) {
  show(index);
  find(".chosen button").focus();
}

function turn(pages) {
  show(chosen + pages * PAGE_ROWS);
  // A button that has just been disabled cannot keep the focus.
  if (find(pages > 0 ? "#next" : "#previous").disabled) find(".chosen button").focus();
}

function download() {
  // Spreadsheets need the mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", askForText("csv", values)], { type: "text/csv" }));
  Object.assign(element("a"), { href, download: "sitefold-lookup.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function start() {
  const { header, version, counts, source, licence } = ask("about");
  find("thead tr").append(...header.slice(0, -2).map((title) => Object.assign(element("th", title), { scope: "col" })));
  const rules = ([section, [listed, wildcard, exception]]) => [
    `${section === "icann" ? "ICANN" : section} rules`,
    `${number(listed + wildcard + exception)}: ${number(listed)} listed, ${wildcard} wildcard, ${exception} exception`,
  ];
  fillList(find("#about"), [["list version", version], ...counts.map(rules), ["source", source], ["licence", licence]]);

  find("#values").oninput = find("#icann").onchange = read;
  find("#download").onclick = download;
  find("#previous").onclick = () => turn(-1);
  find("#next").onclick = () => turn(1);
  find("#examples").onclick = () => {
    find("#values").value = EXAMPLES.join("\n");
    find("#values").focus();
    read();
  };
  body.onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE_ROWS, PageDown: PAGE_ROWS, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(chosen + step);
  };
  read();
}

try {
  const code = Uint8Array.from(atob(find("#library").textContent), (letter) => letter.charCodeAt(0));
  library = (await WebAssembly.instantiate(code)).instance.exports;
  start();
} catch (error) {
  find("#status").textContent = `This browser cannot run the lookups: ${error.message}`;
}
