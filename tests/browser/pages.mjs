// Checks both pages in headless Chromium, at desktop and phone width.
//
//     node tests/browser/pages.mjs REPORT.html ERRORS.html [SCREENSHOT_DIR]
//
// The report must be of a study's two tracks, and the errors page of a labelled detection run.

import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { launch } from "./chromium.mjs";
import * as errors from "./errors.mjs";
import * as report from "./report.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {(page: Page, look: (name: string) => Promise<void>) => Promise<void>} Check */

const SCREENS = { desktop: { width: 1400, height: 1000 }, phone: { width: 375, height: 800 } };

/** @type {Check} */
async function theThemeSwitchTurnsThePageDarkAndBack(page, look) {
  const brightness = () =>
    page.evaluate(() => {
      const { color } = getComputedStyle(document.body);
      const backgrounds = [document.body, document.documentElement].map((it) => getComputedStyle(it).backgroundColor);
      const paper = backgrounds.find((it) => it !== "rgba(0, 0, 0, 0)") ?? "255";
      // In greys, the first channel says it all.
      return [color, paper].map((it) => (Number(it.match(/\d+/)?.[0]) > 127 ? "light" : "dark")).join(" on ");
    });
  assert.equal(await brightness(), "dark on light");
  await look("light");
  await page.click("#theme");
  assert.equal(await brightness(), "light on dark");
  await look("dark");
  await page.click("#theme");
  assert.equal(await brightness(), "dark on light");
}

/**
 * Runs one check on a newly loaded page. At each `look`, and at the end, the page must be sound.
 * @param {Page} page @param {string} file @param {Check} check @param {string | undefined} screenshots
 */
async function visit(page, file, check, screenshots) {
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => message.type() === "error" && faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`uncaught: ${error.message}`));
  page.on("request", (request) => request.url().split("#")[0] !== address && faults.push(`request: ${request.url()}`));
  page.on("dialog", (dialog) => (faults.push(`dialog: ${dialog.message()}`), dialog.dismiss()));
  /** @param {string} name */
  const look = async (name) => {
    if (screenshots && name) await page.screenshot({ path: `${screenshots}-${name}.png` });
    const [overflow, pwned] = await page.evaluate(() => [
      document.documentElement.scrollWidth - document.documentElement.clientWidth,
      Reflect.get(window, "pwned"),
    ]);
    assert.deepEqual(faults, []);
    assert.equal(pwned, undefined, "a script in a name or a document ran");
    assert.ok(overflow <= 0, `the page scrolls sideways by ${overflow} pixels`);
  };
  await page.goto(address);
  await look("");
  await check(page, look);
  await look("");
}

const [reportFile, errorsFile, folder] = process.argv.slice(2);
assert.ok(errorsFile, "usage: node tests/browser/pages.mjs REPORT.html ERRORS.html [SCREENSHOT_DIR]");


const pages = { report: { file: reportFile, checks: report }, errors: { file: errorsFile, checks: errors } };
const browser = await launch();
for (const [screen, viewport] of Object.entries(SCREENS)) {
  const context = await browser.newContext({ viewport, colorScheme: "light", offline: true });
  for (const [name, { file, checks }] of Object.entries(pages)) {
    for (const check of [theThemeSwitchTurnsThePageDarkAndBack, ...Object.values(checks)]) {
      const sentence = `${name}, ${screen}: ${check.name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}`;
      const page = await context.newPage();
      try {
        await visit(page, file, check, folder && join(folder, `${name}-${screen}`));
        console.log(`ok      ${sentence}`);
      } catch (error) {
        console.error(`FAILED  ${sentence}\n${error instanceof Error ? error.stack : error}`);
        process.exitCode = 1;
      }
      await page.close();
    }
  }
}
await browser.close();
