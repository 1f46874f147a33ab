// Checks how the errors page sets a document's text.
//
//     node tests/browser/text.mjs ERRORS.html
//
// Its documents are an Arabic one that starts with "Re:", and an English one. A tool masks parts of words in both.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launch } from "./chromium.mjs";

const browser = await launch();
const page = await browser.newPage();
await page.goto(pathToFileURL(process.argv[2]).href);

for (const [id, direction] of [["arabic", "rtl"], ["words", "ltr"]]) {
  const texts = page.locator("article", { has: page.getByRole("heading", { name: id }) }).locator(".text");
  assert.deepEqual(await texts.evaluateAll((all) => all.map((it) => getComputedStyle(it).direction)), [direction, direction]);
  const withTags = await texts.last().evaluate((text) =>
    [...text.childNodes].map((node) => (node instanceof Element && node.matches(".tag") ? "|" : node.textContent)).join(""));
  assert.match(withTags, id === "arabic" ? /كتب\|/ : /Holmes\|/);
  assert.doesNotMatch(withTags, /\p{L}\|+\p{L}/u);
}
await browser.close();
