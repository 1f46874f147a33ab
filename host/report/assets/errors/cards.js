// One document beside what every entry made of it.

import { attacking, badge, counted, directed, element, LEAK, number, rewriting, run, spaced } from "./run.js";
import { alarmsOf, ANSWER_KINDS, chosenTools, findsOf, isScored, leakCount, tally } from "./filters.js";
import { around, excerpt, findMarks, goldMarks, mark, markedText, scoredMarks } from "./marks.js";

/** @import { Answer, Doc, Filter, Likely, Mark, Rewrite, Stretch, Trace } from "./run.js" */

/** @param {string[]} names @param {HTMLElement[]} badges @param {HTMLElement[]} body */
function panel(names, badges, body) {
  const heading = element("h3", "");
  names.forEach((name, at) => heading.append(at ? ", " : "", element("bdi", "", name)));
  return element("section", "panel", element("header", "", heading, ...badges), ...body);
}

/** @param {string} name @param {HTMLElement} text */
const referencePanel = (name, text) => Object.assign(panel([name], [], [text]), { className: "panel reference" });
/** @param {Answer} answer */
const failureBadges = (answer) => (answer.failure ? [badge(`failed: ${spaced(answer.failure)}`, "bad")] : []);

/** @param {Doc} doc @param {Answer} answer @param {Filter} filter */
function detectionBadges(doc, answer, filter) {
  const badges = failureBadges(answer);
  if (!doc.labelled) return answer.failure ? badges : [badge(counted(findsOf(answer, filter).size, "find"))];
  const leaks = leakCount(doc, answer, filter);
  const alarms = alarmsOf(doc, answer, filter).length;
  if (filter.type && !isScored(doc.dataset, filter.type)) badges.push(badge("type not scored"));
  if (leaks) badges.push(badge(counted(leaks, LEAK), "bad"));
  if (alarms) badges.push(badge(counted(alarms, "false alarm"), "alarm"));
  if (badges.length) return badges;
  if (filter.type) return [badge("no errors of this type")];
  return [badge(doc.gold.every((span) => span.scored) ? "no errors" : "no errors in the scored types")];
}

/** Tools with the same answer share a panel. @param {Doc} doc @param {Filter} filter @param {boolean} whole */
function detectionPanels(doc, filter, whole) {
  const tallied = tally(doc, filter);
  // A disagreement needs its other side, so there the chosen tool leads and the rest stay.
  const tools = new Set([...chosenTools(filter), ...(filter.kind === "disagree" ? run.entries.keys() : [])]);
  /** @type {Map<string, {names: string[], answer: Answer, marks: Mark[]}>} */
  const groups = new Map();
  for (const at of tools) {
    const answer = doc.answers[at];
    const key = JSON.stringify([answer.failure, answer.spans, answer.leaks]);
    const marks = () => (doc.labelled ? scoredMarks(doc, answer, filter) : findMarks(answer, tallied, filter));
    const group = groups.get(key) ?? { names: [], answer, marks: marks() };
    group.names.push(run.entries[at]);
    groups.set(key, group);
  }

  const points = [...doc.text];
  const gold = goldMarks(doc, filter);
  const tagged = [...groups.values()].flatMap((group) => group.marks.filter((span) => span.tag));
  const notable = tagged.filter((span) => span.style !== "shared");
  const focus = [notable, tagged, gold].find((marks) => marks.length) ?? [];
  /** @type {Stretch[]} */
  const stretches = whole ? [[0, points.length]] : excerpt(points, focus);
  const panels = [...groups.values()].map(({ names, answer, marks }) => {
    const body = [markedText(points, marks, stretches, doc.lang)];
    const unseen = marks.filter((span) => span.tag && !stretches.some(([from, to]) => span.start < to && span.end > from));
    if (unseen.length) body.push(element("p", "note", `${number(unseen.length)} more in the whole text`));
    if (answer.failure && doc.labelled) body.push(element("p", "note", "No valid answer, so it is scored as masking nothing."));
    const made = panel(names, detectionBadges(doc, answer, filter), body);
    if (answer.failure && !doc.labelled) body[0].replaceWith(element("p", "note", "No valid answer."));
    return made;
  });
  if (doc.labelled) panels.unshift(referencePanel("Gold", markedText(points, gold, stretches, doc.lang)));
  return panels;
}

/** @param {string} text @param {Mark[]} marks @param {Doc} doc @param {boolean} whole */
function opening(text, marks, doc, whole) {
  const points = [...text];
  return markedText(points, marks, whole ? [[0, points.length]] : excerpt(points, marks), doc.lang);
}

/** @param {Trace[]} traces @param {string} style @returns {Mark[]} */
const traceMarks = (traces, style) => traces.map((trace) => ({ ...trace, style, tag: "" }));

/** @param {Rewrite} rewrite */
function leakBadge({ linked, leaked }) {
  if (linked === undefined) return leaked.length ? [badge(counted(leaked.length, "leak"), "bad")] : [];
  if (linked === 0) return [badge("not linked")];
  return [badge(linked === 1 ? "linked" : `tied with ${counted(Math.round(1 / linked) - 1, "other")}`, "bad")];
}

/** @param {Rewrite} rewrite @param {boolean} open */
function judgement(rewrite, open) {
  const figures = rewrite.figures.map(([title, value]) =>
    element("div", "", element("dt", "", title), element("dd", "", value)));
  const reasons = rewrite.reasons.map(({ judge, about, reason }) =>
    element("div", "", element("p", "note", element("bdi", "", judge), " on ", element("bdi", "", about)), directed("p", "", reason)));
  const details = element("details", "reasons", element("summary", "", `Judges’ reasons (${reasons.length})`), ...reasons);
  details.toggleAttribute("open", open);
  return [...(figures.length ? [element("dl", "figures", ...figures)] : []), ...(reasons.length ? [details] : [])];
}

/** @param {Doc} doc @param {Filter} filter @param {boolean} whole */
function rewritePanels(doc, filter, whole) {
  const tools = chosenTools(filter).filter((at) => ANSWER_KINDS[filter.kind]?.test(doc, doc.answers[at], filter) ?? true);
  const panels = tools.map((at) => {
    const answer = doc.answers[at];
    const { rewrite } = answer;
    const badges = failureBadges(answer);
    if (rewrite?.needs_review) badges.push(badge("needs review", "bad"));
    if (rewrite?.repairs) badges.push(badge(counted(rewrite.repairs, "repair")));
    const absent = rewrite?.text === "" ? "The rewrite is empty." : "No rewrite.";
    const body = [rewrite?.text ? opening(rewrite.text, traceMarks(rewrite.marks, "exposed"), doc, whole) : element("p", "note", absent)];
    if (rewrite) badges.push(...leakBadge(rewrite));
    if (rewrite?.leaked.length) {
      const lead = attacking ? "Given away by: " : answer.failure ? "Scored as leaked: " : "Leaked: ";
      const leaked = element("p", "note", lead);
      rewrite.leaked.forEach((value, place) => leaked.append(place ? " · " : "", element("bdi", "", value)));
      body.push(leaked);
    }
    if (rewrite) body.push(...judgement(rewrite, filter.kind === "review" || tools.length === 1));
    return panel([run.entries[at]], badges, body);
  });
  return [referencePanel("Original", opening(doc.text, traceMarks(doc.marks ?? [], "gold"), doc, whole)), ...panels];
}

/** @param {Doc} doc */
function cardHeader(doc) {
  const facts = [doc.dataset, doc.lang, doc.labelled || rewriting ? "" : "no gold"].filter(Boolean).join(" · ");
  return element("header", "", directed("h2", "", doc.id), element("span", "note", facts));
}

/** @param {Doc} doc @param {Filter} filter */
export function documentCard(doc, filter) {
  const build = rewriting ? rewritePanels : detectionPanels;
  const [header, panels] = [cardHeader(doc), element("div", "panels", ...build(doc, filter, false))];
  if (panels.querySelector(".gap")) {
    const button = element("button", "whole", "Show whole text");
    let whole = false;
    button.addEventListener("click", () => {
      whole = !whole;
      button.textContent = whole ? "Show excerpts" : "Show whole text";
      panels.replaceChildren(...build(doc, filter, whole));
    });
    header.append(button);
  }
  return element("article", "document", header, panels);
}

/** @param {{doc: Doc, span: Likely}} mistake @param {Filter} filter */
export function mistakeCard({ doc, span }, filter) {
  const [points, likely] = [[...doc.text], mark(span, "likely")];
  const marks = [likely, ...goldMarks(doc, { ...filter, type: "" })];
  const finders = `Found by ${span.entries.length} of ${counted(run.entries.length, "tool")}: ${span.entries.join(", ")}`;
  const text = markedText(points, marks, [around(points, likely)], doc.lang);
  return element("article", "missing", cardHeader(doc), text, element("p", "note", finders));
}
