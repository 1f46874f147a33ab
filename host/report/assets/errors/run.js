// The run that the page shows, and what every part of the page needs. Offsets are code points.

import { directionOf } from "../direction.js";

/**
 * @typedef {{start: number, end: number, type: string}} Span
 * @typedef {Span & {entries: string[]}} Likely
 * @typedef {{judge: string, about: string, reason: string}} Reason
 * @typedef {{start: number, end: number, hint: string}} Trace
 * @typedef {{text: string | null, marks: Trace[], leaked: string[], linked?: number, needs_review: boolean | null,
 *   repairs: number, figures: [string, string][], reasons: Reason[]}} Rewrite
 * @typedef {{failure: string | null, spans: (Span & {false_alarm: boolean})[],
 *   leaks: {gold: number}[], rewrite: Rewrite | null}} Answer
 * @typedef {{dataset: string, id: string, lang: string | null, labelled: boolean, text: string,
 *   gold: (Span & {scored: boolean, annotators: number})[], likely_missing: Likely[], marks?: Trace[], answers: Answer[]}} Doc
 * @typedef {Record<number, number | undefined>} ByTool
 * @typedef {{values: number, leaks: ByTool, false_alarms: ByTool, failures: ByTool}} Totals
 * @typedef {{scored_types: string[], totals: Record<string, Record<string, Totals>>}} Dataset  By language, then type.
 * @typedef {{title: string, task: "detect" | "rewrite" | "attack", entries: string[],
 *   total: number, datasets: Record<string, Dataset>, caveats: string[], documents: Doc[]}} Run
 * @typedef {{kind: string, tool: string, type: string, language: string, dataset: string,
 *   search: string}} Filter  An empty string lets everything through.
 * @typedef {{start: number, end: number, style: string, tag: string, hint: string}} Mark
 * @typedef {[number, number]} Stretch
 */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {Run} */
export const run = JSON.parse(byId("data").textContent ?? "");
export const rewriting = run.task !== "detect";
export const attacking = run.task === "attack";
export const LEAK = { detect: "missed value", rewrite: "leak", attack: "link" }[run.task];

/**
 * Strings become text nodes, so nothing in the data is ever parsed as markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Text whose direction is its own. @param {string} tag @param {string} className @param {string} text */
export const directed = (tag, className, text) => Object.assign(element(tag, className, text), { dir: directionOf(text) });
/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = "") => element("span", `badge ${tone}`, text);
/** @param {number} count */
export const number = (count) => count.toLocaleString("en");
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} name */
export const spaced = (name) => name.replaceAll("_", " ");
/** @param {Span} span */
export const spanKey = (span) => `${span.start} ${span.end} ${span.type}`;
