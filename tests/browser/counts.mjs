// Checks that the errors page gives the counts of the run's scores, under every filter that the scores have.
//
//     node tests/browser/counts.mjs ERRORS.html scores.json
//
// The run must leave DATE unscored in its dataset `many`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { launch } from "./chromium.mjs";

const [file, scoresFile] = process.argv.slice(2);
const { datasets } = JSON.parse(readFileSync(scoresFile, "utf8"));
const browser = await launch();
const page = await browser.newPage();

/** @param {Record<string, string>} filters */
async function open(filters) {
  await page.goto(`${pathToFileURL(file)}#${new URLSearchParams(filters)}`);
  await page.waitForFunction((wanted) => Object.entries(wanted).every(([name, value]) => document.querySelector(`#filter-${name}`).value === value), filters);
}

/** @param {string} text @param {RegExp} pattern */
const numberIn = (text, pattern) => Number(text.replaceAll(",", "").match(pattern)?.[1] ?? 0);
const MISSED = /(\d+) (?:missed value|leak)/;

/** @param {Record<string, string>} filters @param {Record<string, number>[]} counts */
async function assertAgrees(filters, counts) {
  const sum = (count) => counts.reduce((all, own) => all + count(own), 0);
  const expected = [sum((own) => own.missed ?? own.leaked_full + own.leaked_partial), sum((own) => own.values ?? own.gold)];
  for (const kind of ["all", "leaks"]) {
    await open({ ...filters, kind });
    const shown = [numberIn(await page.innerText("#status"), MISSED), numberIn(await page.innerText("#totals"), /of (\d+) value/)];
    assert.deepEqual({ filters, shown }, { filters, shown: expected });
  }
}

for (const tool of Object.keys(datasets.many.entries)) {
  await assertAgrees({ tool }, Object.values(datasets).map((data) => data.entries[tool].counts));
  for (const [dataset, { entries, types }] of Object.entries(datasets)) {
    const { counts, by_type: byType, by_language: byLanguage } = entries[tool];
    await assertAgrees({ tool, dataset }, [counts]);
    for (const type of types.full) await assertAgrees({ tool, dataset, type }, [byType[type].counts]);
    for (const [language, own] of Object.entries(byLanguage)) await assertAgrees({ tool, dataset, language }, [own.counts]);
  }
  // A search counts in the documents themselves, and this one finds the whole of a dataset.
  await open({ tool, search: "case-" });
  const { missed, leaked_full: full, leaked_partial: partial } = datasets.cases.entries[tool].counts;
  const badges = await page.locator(".badge.bad").allTextContents();
  const shown = [numberIn(await page.innerText("#status"), MISSED), badges.reduce((all, text) => all + numberIn(text, MISSED), 0)];
  assert.deepEqual(shown, Array(2).fill(missed ?? full + partial));
}

await open({ dataset: "many", type: "DATE" });
assert.match(await page.innerText("#totals"), /DATE is not scored/);
assert.deepEqual(new Set(await page.locator(".badge").allTextContents()), new Set(["type not scored"]));
await browser.close();
