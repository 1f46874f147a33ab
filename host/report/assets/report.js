"use strict";

/** Shows only the parts of the page whose `data-NAME` is the value chosen in the switch NAME. */
for (const name of ["track", "view"]) {
  const choice = document.getElementById(name);
  if (choice instanceof HTMLSelectElement) {
    const show = () => {
      for (const part of document.querySelectorAll(`[data-${name}]`)) {
        part.toggleAttribute("hidden", part.getAttribute(`data-${name}`) !== choice.value);
      }
    };
    choice.addEventListener("change", show);
    show();
  }
}

document.getElementById("theme")?.addEventListener("click", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
});

/**
 * Numbers sort by value, and cells without one stay last in either direction.
 * @param {HTMLTableCellElement} heading
 */
function sortBy(heading) {
  const body = heading.closest("table")?.tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement?.children ?? []) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...(body?.rows ?? [])].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, value: Number(cell?.dataset.value), text: cell?.textContent ?? "" };
  });
  rows.sort(
    (a, b) =>
      Number(Number.isNaN(a.value)) - Number(Number.isNaN(b.value)) ||
      sign * (a.value - b.value || a.text.localeCompare(b.text, "en", { numeric: true })),
  );
  body?.append(...rows.map(({ row }) => row));
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
