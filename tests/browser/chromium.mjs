import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** The one on PATH. */
export function launch() {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((place) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(place, name)))
    .find(existsSync);
  assert.ok(executablePath, "there is no chromium on PATH. Install it");
  return chromium.launch({ executablePath });
}

/** Of all that is on show. @param {import("playwright-core").Page} page */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => Reflect.get(window, "axe").run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), []);
}
