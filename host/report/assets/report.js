// The report's switches, contents list, sorting and tooltips.

import { addressWith, choose, followAddress } from "./address.js";

/** @type {<T extends Element>(selector: string, within?: ParentNode) => T[]} */
const all = (selector, within = document) => /** @type {any} */ ([...within.querySelectorAll(selector)]);

/** @type {HTMLSelectElement[]} */
const switches = all("select[name]");
/** @type {HTMLTableElement[]} */
const tables = all("table");
/** Each table's rows as they were written, once it has been sorted. @type {Map<HTMLTableElement, HTMLTableRowElement[]>} */
const unsorted = new Map();

/** Shows only the parts whose `data-NAME` is the choice of the switch NAME. @param {URLSearchParams} state */
function showChoices(state) {
  for (const select of switches) {
    choose(select, state.get(select.name));
    const parts = all(`[data-${select.name}]`, select.closest(".by-dataset") ?? document);
    for (const part of parts) part.toggleAttribute("hidden", part.getAttribute(`data-${select.name}`) !== select.value);
  }
}

/** @param {URLSearchParams} state */
function showSection(state) {
  const wanted = state.get("section");
  for (const section of all("[data-section]")) {
    section.classList.toggle("open", wanted === "all" || section.getAttribute("data-section") === wanted);
  }
  for (const link of all("nav a")) {
    const section = link.getAttribute("data-to") ?? "";
    link.setAttribute("href", addressWith({ section }));
    link.ariaCurrent = section === wanted ? "true" : null;
  }
}

/**
 * Numbers sort by value, and cells without one stay last. Controls have a body of their own, and stay below.
 * @param {HTMLTableElement} table @param {HTMLTableCellElement} heading @param {boolean} isRising
 */
function sortBy(table, heading, isRising) {
  const body = table.tBodies[0];
  unsorted.set(table, [...body.rows]);
  heading.ariaSort = isRising ? "ascending" : "descending";
  const rows = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, value: Number(cell?.dataset.value), text: cell?.textContent ?? "" };
  });
  rows.sort(
    (a, b) =>
      Number(Number.isNaN(a.value)) - Number(Number.isNaN(b.value)) ||
      (isRising ? 1 : -1) * (a.value - b.value || a.text.localeCompare(b.text, "en", { numeric: true })),
  );
  body.append(...rows.map(({ row }) => row));
}

/** `sort-3=2-up` sorts the fourth table by its third column. @param {URLSearchParams} state */
function showSorting(state) {
  for (const [table, rows] of unsorted) {
    table.tBodies[0].append(...rows);
    for (const heading of table.rows[0].cells) heading.ariaSort = null;
  }
  unsorted.clear();
  tables.forEach((table, at) => {
    const [column, direction] = state.get(`sort-${at}`)?.split("-") ?? [];
    const heading = table.rows[0].cells[Number(column)];
    if (heading) sortBy(table, heading, direction === "up");
  });
}

const change = followAddress((state) => {
  showChoices(state);
  showSection(state);
  showSorting(state);
});

const scrollToSection = () => all(".open").find((section) => section.checkVisibility())?.scrollIntoView();
scrollToSection();

for (const select of switches) select.addEventListener("change", () => change({ [select.name]: select.value }));

for (const link of all("nav a")) {
  link.addEventListener("click", (event) => {
    const { ctrlKey, metaKey, shiftKey } = /** @type {MouseEvent} */ (event);
    if (ctrlKey || metaKey || shiftKey) return;
    event.preventDefault();
    change({ section: link.getAttribute("data-to") ?? "" });
    scrollToSection();
  });
}

tables.forEach((table, at) => {
  for (const heading of table.rows[0].cells) {
    const next = () => `${heading.cellIndex}-${heading.ariaSort === "ascending" ? "down" : "up"}`;
    heading.addEventListener("click", () => change({ [`sort-${at}`]: next() }));
  }
});

/** A browser shows its own tooltip late, and never for a finger. @param {PointerEvent} event */
function showTooltip({ target, pageX, pageY }) {
  const [tooltip] = /** @type {HTMLElement[]} */ (all("#tooltip"));
  const place = target instanceof Element ? target.closest(".tip") : null;
  tooltip.hidden = !place;
  if (!place) return;
  const title = place.querySelector("title");
  if (title) place.setAttribute("data-tip", title.textContent ?? "");
  title?.remove();
  tooltip.textContent = place.getAttribute("data-tip");
  tooltip.style.left = "0";
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  tooltip.style.left = `${Math.max(0, Math.min(pageX + 12, room))}px`;
  tooltip.style.top = `${pageY + 16}px`;
}
document.addEventListener("pointerover", showTooltip);
