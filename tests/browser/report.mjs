// The checks of the report. pages.mjs runs every export.

import assert from "node:assert/strict";

/** @typedef {import("./pages.mjs").Page} Page */
/** @typedef {import("./pages.mjs").Check} Check */

/** @param {Page} page @param {string} name */
const choices = (page, name) =>
  page.locator(`#${name} option`).evaluateAll((options) => options.map((option) => option.getAttribute("value") ?? ""));

/** The tracks or views of which some part is on show. @param {Page} page @param {string} name */
const shown = (page, name) =>
  page
    .locator(`[data-${name}]:visible`)
    .evaluateAll((parts, key) => [...new Set(parts.map((part) => part.dataset[key]))], name);

/** @type {Check} */
export async function theSwitchesShowOnlyTheChosenTrackAndView(page, look) {
  const [tracks, views] = [await choices(page, "track"), await choices(page, "view")];
  assert.deepEqual(tracks, ["default", "tuned"]);
  assert.ok(views.length > 1, "the report offers no second view");
  assert.deepEqual([await shown(page, "track"), await shown(page, "view")], [["default"], ["full"]]);
  for (const track of tracks) {
    await page.selectOption("#track", track);
    const texts = new Set();
    for (const view of views) {
      await page.selectOption("#view", view);
      assert.deepEqual([await shown(page, "track"), await shown(page, "view")], [[track], [view]]);
      texts.add(await page.innerText("main:visible"));
      await look(`${track}-${view}`);
    }
    assert.equal(texts.size, views.length, "two views show the same text");
  }
}

/** @type {Check} */
export async function foldedTablesOpenWithoutWideningThePage(page, look) {
  for (const track of await choices(page, "track")) {
    await page.selectOption("#track", track);
    await page.locator("details").evaluateAll((all) => all.forEach((it) => it.setAttribute("open", "")));
    await look("");
  }
}

/** @type {Check} */
export async function aHeadingSortsItsTableByNumberInBothDirections(page) {
  const tables = page.locator("table:visible");
  const [at, column] = await tables.evaluateAll((all) => {
    for (const [at, table] of /** @type {HTMLTableElement[]} */ (all).entries()) {
      const rows = [...table.tBodies[0].rows];
      for (const column of [...table.rows[0].cells].keys()) {
        const values = rows.flatMap((row) => row.cells[column]?.dataset.value ?? []);
        if (new Set(values).size > 1) return [at, column];
      }
    }
    throw new Error("no table has a column of different numbers");
  });
  const [heading, rows] = [tables.nth(at).locator("th").nth(column), tables.nth(at).locator("tbody tr")];
  const values = () =>
    rows.evaluateAll((all, column) => all.map((row) => Number(row.children[column].getAttribute("data-value") ?? NaN)), column);
  const [before, unsorted] = [await rows.allTextContents(), await values()];
  const [rising, blanks] = [unsorted.filter(Number.isFinite).sort((a, b) => a - b), unsorted.filter(Number.isNaN)];
  for (const [direction, expected] of Object.entries({ ascending: rising, descending: rising.toReversed() })) {
    await heading.locator("button").click();
    assert.equal(await heading.getAttribute("aria-sort"), direction);
    assert.deepEqual(await values(), [...expected, ...blanks]);
    assert.deepEqual((await rows.allTextContents()).sort(), before.toSorted(), "rows did not stay whole");
  }
}

/** @type {Check} */
export async function aHeadingSortsNamesByAlphabet(page) {
  const table = page.locator("table:visible").first();
  const column = await table.locator("tbody tr").first().locator("td").evaluateAll((cells) =>
    cells.findIndex((cell) => /^\p{L}/u.test(cell.textContent ?? "") && !cell.dataset.value));
  const names = () => table.locator(`td:nth-child(${column + 1})`).allTextContents();
  const rising = (await names()).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  assert.ok(new Set(rising).size > 1, "the first table has no column of different names");
  for (const expected of [rising, rising.toReversed()]) {
    await table.locator("th button").nth(column).click();
    assert.deepEqual(await names(), expected);
  }
}
