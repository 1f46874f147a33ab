// The checks of the errors page, against what its embedded data says. pages.mjs runs every export.

import assert from "node:assert/strict";

import { assertAccessible } from "./chromium.mjs";

/**
 * @typedef {import("./pages.mjs").Page} Page
 * @typedef {import("./pages.mjs").Check} Check
 * @typedef {{type: string, false_alarm?: boolean}} Span
 * @typedef {{failure: string | null, spans: Span[], leaks: {gold: number}[]}} Answer
 * @typedef {{dataset: string, id: string, lang: string, text: string, gold: Span[],
 *   likely_missing: Span[], answers: Answer[]}} Doc
 */

const DOCUMENTS_A_PAGE = 10;
const MISTAKES_A_PAGE = 25;

/** @param {Page} page @returns {Promise<{entries: string[], documents: Doc[]}>} */
const data = async (page) => JSON.parse((await page.textContent("#data")) ?? "");
/** @param {Page} page */
const listed = (page) => page.locator("#list article h2").allTextContents();
/** @param {Page} page */
const counted = async (page) => parseInt((await page.innerText("#status")).replaceAll(",", ""));
/** @param {Page} page @param {string} name */
const choices = async (page, name) => (await page.locator(`#filter-${name} option`).allTextContents()).slice(1);
/** @param {Doc[]} documents */
const firstPage = (documents) => documents.slice(0, DOCUMENTS_A_PAGE).map((doc) => doc.id);

/** @param {Page} page @param {Doc[]} documents @param {string} filter */
async function assertShows(page, documents, filter) {
  const expected = { filter, count: documents.length, ids: firstPage(documents) };
  assert.deepEqual({ filter, count: await counted(page), ids: await listed(page) }, expected);
}

/** @type {Check} */
export async function eachKindAndToolKeepsOnlyTheDocumentsWithThatError(page, look) {
  const { entries, documents } = await data(page);
  /** @type {Record<string, (answer: Answer) => unknown>} */
  const kinds = {
    leaks: (answer) => answer.leaks.length,
    "false-alarms": (answer) => answer.spans.some((span) => span.false_alarm),
    failures: (answer) => answer.failure,
    all: () => true,
  };
  const sizes = new Set();
  for (const [kind, has] of Object.entries(kinds)) {
    await page.selectOption("#filter-kind", kind);
    for (const [at, tool] of [...entries, ""].entries()) {
      await page.selectOption("#filter-tool", { value: tool });
      const kept = documents.filter((doc) => (tool ? [doc.answers[at]] : doc.answers).some(has));
      await assertShows(page, kept, `${kind} ${tool}`);
      const named = new Set(await page.locator(".panel:not(.reference) h3 bdi").allTextContents());
      if (kept.length) assert.deepEqual(named, new Set(tool ? [tool] : entries));
      sizes.add(kept.length);
    }
    await look(kind);
  }
  assert.ok(sizes.size > 2, "the run has too few errors to show that the filters work");
}

/** @type {Check} */
export async function eachTypeKeepsOnlyItsDocumentsAndItsLeaks(page, look) {
  const { documents } = await data(page);
  const spans = (/** @type {Doc} */ doc) => [...doc.gold, ...doc.answers.flatMap((answer) => answer.spans)];
  const types = [...new Set(documents.flatMap(spans).map((span) => span.type))].sort();
  assert.ok(types.length > 1, "the run has only one type");
  assert.deepEqual(await choices(page, "type"), types);
  for (const type of types) {
    await page.selectOption("#filter-type", { value: type });
    await page.selectOption("#filter-kind", "all");
    await assertShows(page, documents.filter((doc) => spans(doc).some((span) => span.type === type)), type);
    const tags = await page.locator("#list .reference .tag").allTextContents();
    assert.deepEqual(tags.filter((tag) => !tag.includes(type)), []);
    await page.selectOption("#filter-kind", "leaks");
    const leaks = (/** @type {Doc} */ doc) => doc.answers.flatMap((answer) => answer.leaks).map((leak) => doc.gold[leak.gold]);
    await assertShows(page, documents.filter((doc) => leaks(doc).some((span) => span.type === type)), `${type} leaks`);
    await look("");
  }
}

/** @type {Check} */
export async function eachLanguageAndDatasetKeepsOnlyItsDocuments(page, look) {
  const { documents } = await data(page);
  for (const [name, key] of /** @type {const} */ ([["language", "lang"], ["dataset", "dataset"]])) {
    const values = [...new Set(documents.map((doc) => doc[key]))].sort();
    assert.deepEqual(await choices(page, name), values);
    for (const value of [...values, ""]) {
      await page.selectOption(`#filter-${name}`, { value });
      await assertShows(page, documents.filter((doc) => !value || doc[key] === value), `${name} ${value}`);
      await look(name === "language" && value ? `language-${value.replace(/\W/g, "")}` : "");
    }
  }
}

/** @type {Check} */
export async function searchFindsDocumentsByTextOrIdAndMarkupStaysText(page, look) {
  const { documents } = await data(page);
  const last = documents[documents.length - 1];
  for (const words of [last.id, [...last.text].slice(0, 20).join("").split("\n")[0].trim(), "<SCRIPT>", "∅∅∅"]) {
    await page.fill("#filter-search", words);
    const has = (/** @type {Doc} */ doc) => [doc.id, doc.text].some((text) => text.toLowerCase().includes(words.toLowerCase()));
    await assertShows(page, documents.filter(has), words);
    assert.equal(await page.locator("#list script, #list img").count(), 0);
    await look("");
  }
}

/** @type {Check} */
export async function thePagerWalksThroughTheDocuments(page) {
  const { documents } = await data(page);
  assert.equal(await page.isVisible("#pager"), documents.length > DOCUMENTS_A_PAGE);
  if (documents.length <= DOCUMENTS_A_PAGE) return;
  await page.click("#next");
  assert.deepEqual(await listed(page), firstPage(documents.slice(DOCUMENTS_A_PAGE)));
  await page.click("#previous");
  assert.deepEqual(await listed(page), firstPage(documents));
  const pages = Math.ceil(documents.length / DOCUMENTS_A_PAGE);
  await page.fill("#page", String(pages));
  await page.press("#page", "Enter");
  assert.deepEqual(await listed(page), firstPage(documents.slice((pages - 1) * DOCUMENTS_A_PAGE)));
  assert.ok(await page.isDisabled("#next"));
}

/** @type {Check} */
export async function theSecondTabListsLikelyGoldMistakes(page, look) {
  const { documents } = await data(page);
  const mistakes = documents.flatMap((doc) => doc.likely_missing).length;
  await page.click("#tab-missing");
  assert.equal(await counted(page), mistakes);
  assert.equal(await page.locator("#list article.missing").count(), Math.min(mistakes, MISTAKES_A_PAGE));
  assert.equal(await page.locator("#list article.document").count(), 0);
  await look("mistakes");
  await page.click("#tab-documents");
  await assertShows(page, documents, "none");
}

/** @type {Check} */
export async function reloadAndBackRestoreTheFiltersAndThePage(page) {
  const state = async () => [await page.inputValue("#filter-kind"), await page.inputValue("#filter-search"), await page.innerText("#bar"), await listed(page)];
  const unfiltered = await state();
  await page.selectOption("#filter-kind", "leaks");
  await page.fill("#filter-search", "Ida");
  await page.click("#next");
  const filtered = await state();
  assert.notDeepEqual(filtered, unfiltered);
  await page.reload();
  assert.deepEqual(await state(), filtered);
  await assertAccessible(page);
  await page.evaluate(() => new Promise((done) => (addEventListener("hashchange", done), history.go(-3))));
  assert.deepEqual(await state(), unfiltered);
}
