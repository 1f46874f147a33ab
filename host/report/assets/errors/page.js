// The page's controls, and the list that they choose.

import { choose, followAddress, readAddress } from "../address.js";
import { attacking, byId, control, counted, element, LEAK, number, rewriting, run } from "./run.js";
import { ANSWER_KINDS, chosenTools, countsIn, countsInRun, isScored, matchingDocuments, matchingMistakes } from "./filters.js";
import { STYLES } from "./marks.js";
import { documentCard, mistakeCard } from "./cards.js";

/** @import { Doc, Filter } from "./run.js" */

const DOCUMENTS_A_PAGE = 10;
const MISTAKES_A_PAGE = 25;

const CHOICES = ["kind", "tool", "type", "language", "dataset"];

/** Sets the controls as the address says. @param {URLSearchParams} state @returns {Filter} */
function filterOf(state) {
  for (const name of CHOICES) choose(/** @type {HTMLSelectElement} */ (byId(`filter-${name}`)), state.get(name));
  const search = state.get("search") ?? "";
  // Setting it again would move the cursor.
  if (control("filter-search").value !== search) control("filter-search").value = search;
  const [kind, tool, type, language, dataset] = CHOICES.map((name) => control(`filter-${name}`).value);
  return { kind, tool, type, language, dataset, search: search.trim().toLowerCase() };
}

/**
 * @template T
 * @param {T[]} items @param {number} size @param {number} wanted  From 1. @param {(item: T) => HTMLElement} card
 */
function showPage(items, size, wanted, card) {
  const pages = Math.max(1, Math.ceil(items.length / size));
  const page = Math.max(1, Math.min(wanted, pages));
  const cards = items.slice((page - 1) * size, page * size).map(card);
  byId("list").replaceChildren(...(cards.length ? cards : [element("p", "empty", "Nothing to show with these filters.")]));
  byId("pager").hidden = pages === 1;
  byId("pages").textContent = number(pages);
  Object.assign(control("page"), { max: pages, value: page });
  control("previous").disabled = page === 1;
  control("next").disabled = page === pages;
}

/** @param {Doc[]} docs @param {Filter} filter */
function describe(docs, filter) {
  const share = `${number(docs.length)} of ${counted(run.documents.length, "document")}`;
  if (filter.kind === "disagree" && filter.tool) return `${share}, where no majority sides with ${filter.tool}`;
  const counts = rewriting || filter.search ? countsIn(docs, filter) : countsInRun(filter);
  /** @type {[string, string, number][]} */
  const totals = [
    ["review", "flagged rewrite", counts.review],
    ["leaks", LEAK, counts.leaks],
    ["false-alarms", "false alarm", counts.falseAlarms],
    ["failures", "failure", counts.failures],
  ];
  const parts = totals.filter(([kind, , count]) => count && [kind, "all"].includes(filter.kind));
  const tools = chosenTools(filter).length;
  const across = tools > 1 ? ` across ${tools} tools` : "";
  return parts.length ? `${share}: ${parts.map(([, noun, count]) => counted(count, noun)).join(", ")}${across}` : share;
}

/** What the report says for the same filters. @param {Filter} filter */
function asInTheReport(filter) {
  const datasets = Object.keys(run.datasets).filter((name) => !filter.dataset || name === filter.dataset);
  if (rewriting || !labelled) return "";
  if (filter.type && !datasets.some((name) => isScored(name, filter.type))) {
    return `${filter.type} is not scored here, so none of it counts as missed or as hidden.`;
  }
  const { values } = countsInRun(filter);
  if (!values) return "There is no scored value under these filters.";
  const missed = chosenTools(filter).map((at) => {
    const tool = run.entries[at];
    return `${tool} ${number(countsInRun({ ...filter, tool }).leaks)}`;
  });
  const whatever = filter.search ? " whatever the search," : "";
  return `Missed of ${counted(values, "value")},${whatever} as in the report: ${missed.join(", ")}.`;
}

/** @param {URLSearchParams} state */
function render(state) {
  const filter = filterOf(state);
  const showsMistakes = state.get("tab") === "mistakes" && !byId("tabs").hidden;
  const page = Math.trunc(Number(state.get("page"))) || 1;
  byId("tab-documents").ariaPressed = String(!showsMistakes);
  byId("tab-missing").ariaPressed = String(showsMistakes);
  byId("missing-note").hidden = !showsMistakes;
  byId("legend").hidden = showsMistakes || !byId("legend-marks").children.length;
  byId("totals").textContent = showsMistakes ? "" : asInTheReport(filter);
  showControl("kind", !showsMistakes);
  if (showsMistakes) {
    const mistakes = matchingMistakes(filter);
    byId("status").textContent = counted(mistakes.length, "span");
    showPage(mistakes, MISTAKES_A_PAGE, page, (mistake) => mistakeCard(mistake, filter));
  } else {
    const docs = matchingDocuments(filter);
    byId("status").textContent = describe(docs, filter);
    showPage(docs, DOCUMENTS_A_PAGE, page, (doc) => documentCard(doc, filter));
  }
}

/** @param {string} name @param {boolean} shown */
function showControl(name, shown) {
  byId(`filter-${name}`).parentElement?.toggleAttribute("hidden", !shown);
}

/** @param {string} name @param {string} all @param {Iterable<string>} values */
function offer(name, all, values) {
  const select = byId(`filter-${name}`);
  select.append(new Option(all, ""));
  for (const value of values) select.append(new Option(value, value));
  showControl(name, select.children.length > 1);
}

/** Those of the page's documents, and of the others. @param {(doc: Doc) => (string | null)[]} values @param {string[]} others */
const distinct = (values, others) => [...new Set([...run.documents.flatMap(values), ...others])].flatMap((value) => value || []).sort();

/** @param {boolean} labelled @param {boolean} unlabelled */
function fillFilters(labelled, unlabelled) {
  const kinds = { detect: labelled ? ["leaks", "false-alarms"] : [], rewrite: ["review", "leaks"], attack: ["leaks"] }[run.task];
  const select = byId("filter-kind");
  select.append(new Option("All documents", "all"));
  if (!rewriting && unlabelled && run.entries.length > 1) {
    select.append(new Option(labelled ? "Disagreements (no gold)" : "Disagreements", "disagree"));
  }
  for (const kind of [...kinds, "failures"]) select.append(new Option(ANSWER_KINDS[kind].label, kind));
  const types = (/** @type {Doc} */ doc) => [...doc.gold, ...doc.answers.flatMap((answer) => answer.spans)].map((span) => span.type);
  offer("tool", "All tools", run.entries);
  const totals = Object.values(run.datasets).map((dataset) => dataset.totals);
  offer("type", "All types", rewriting ? [] : distinct(types, totals.flatMap(Object.values).flatMap(Object.keys)));
  offer("language", "All languages", distinct((doc) => [doc.lang], totals.flatMap(Object.keys)));
  offer("dataset", "All datasets", distinct((doc) => [doc.dataset], Object.keys(run.datasets)));
}

/** @param {boolean} labelled @param {boolean} unlabelled */
function fillLegend(labelled, unlabelled) {
  const styles = [
    ...(labelled && !rewriting ? ["exposed", "false-alarm", "masked"] : []),
    ...(labelled && !rewriting ? ["gold", "unscored"] : []),
    ...(unlabelled && !rewriting ? ["shared", "disputed"] : []),
  ];
  for (const style of styles) {
    const sample = element("span", "", element("mark", style, "text"));
    const word = style === "disputed" ? `1 of ${Math.max(2, run.entries.length)}` : STYLES[style][0];
    if (word) sample.append(element("span", `tag ${style}`, word));
    byId("legend-marks").append(element("li", "", sample, element("span", "", STYLES[style][1])));
  }
  const ofRewrites = attacking
    ? { exposed: "A word that links the record to its person", gold: "The same in the unchanged text" }
    : { exposed: "A protected value, or a word of one, that can still be read", gold: "A protected value" };
  for (const [style, meaning] of Object.entries(rewriting ? ofRewrites : {})) {
    const sample = element("span", "", element("mark", style, "text"));
    byId("legend-marks").append(element("li", "", sample, element("span", "", meaning)));
  }
  byId("legend").toggleAttribute("open", matchMedia("(min-width: 40rem)").matches);
}

/** @param {boolean} labelled */
function fillHeader(labelled) {
  const held = run.documents.length;
  const reach = rewriting ? "Its counts cover only those." : "Its counts of errors cover the whole run, unless you search.";
  const scope = [
    held < run.total
      ? `This page holds ${number(held)} of the run’s ${number(run.total)} documents: those with most to look at. ${reach}`
      : `${counted(held, "document")}, ${counted(run.entries.length, "tool")}.`,
  ];
  if (!rewriting && !labelled && held) scope.push("There is no gold, so a find is neither right nor wrong.");
  if (run.documents.some((doc) => doc.gold.some((span) => span.annotators > 1))) {
    scope.push("As in the report, a value counts once for each annotator who marked it, which ×2 shows.");
  }
  if (!rewriting && run.entries.length > 1) scope.push("Tools that gave the same answer share a panel.");
  document.title = byId("title").textContent = run.title;
  byId("scope").textContent = [...scope, ...run.caveats].join(" ");
  byId("tabs").hidden = rewriting || !labelled;
  byId("tab-missing").append(` (${number(run.documents.reduce((sum, doc) => sum + doc.likely_missing.length, 0))})`);
}

const labelled = run.documents.some((doc) => doc.labelled);
const unlabelled = run.documents.some((doc) => !doc.labelled);
fillHeader(labelled);
fillFilters(labelled, unlabelled);
fillLegend(labelled, unlabelled);
const change = followAddress(render);

/** Any change but that of the page leads to the first one. @param {Record<string, string>} changes */
function go(changes, inPlace = false) {
  change({ page: "", ...changes }, inPlace);
  // The pager follows the reader down the list, so a new page must bring them back to its top.
  const hidden = byId("list").getBoundingClientRect().top - (byId("bar").offsetHeight || byId("pager").offsetHeight);
  if (hidden < 0) scrollBy(0, hidden);
}

/** @param {number} step */
const turn = (step) => go({ page: String(Number(control("page").value) + step) });

for (const name of CHOICES) {
  byId(`filter-${name}`).addEventListener("change", () => go({ [name]: control(`filter-${name}`).value }));
}
// One step for Back, and not one for each letter.
byId("filter-search").addEventListener("input", () => go({ search: control("filter-search").value }, readAddress().has("search")));
byId("tab-documents").addEventListener("click", () => go({ tab: "" }));
byId("tab-missing").addEventListener("click", () => go({ tab: "mistakes" }));
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
byId("page").addEventListener("change", () => turn(0));
