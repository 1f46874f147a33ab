// Which documents and spans the filters let through, and what they count to.

import { LEAK, rewriting, run, spanKey } from "./run.js";

/** @import { Answer, Doc, Filter, Span } from "./run.js" */

/** @param {Span} span @param {Filter} filter */
export const ofType = (span, filter) => !filter.type || span.type === filter.type;
/** @param {Doc} doc @param {Answer} answer @param {Filter} filter */
export const leaksOf = (doc, answer, filter) => answer.leaks.filter((leak) => ofType(doc.gold[leak.gold], filter));
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((all, one) => all + one, 0);
/**
 * A tie counts as its share of a link, and a value once for each annotator who marked it.
 * @param {Doc} doc @param {Answer} answer @param {Filter} filter
 */
export const leakCount = (doc, answer, filter) =>
  answer.rewrite?.linked ??
  answer.rewrite?.leaked.length ??
  sum(leaksOf(doc, answer, filter).map((leak) => doc.gold[leak.gold].annotators));
/** @param {string} dataset @param {string} type */
export const isScored = (dataset, type) => run.datasets[dataset].scored_types.includes(type);
/** @param {Doc} doc @param {Answer} answer @param {Filter} filter */
export const alarmsOf = (doc, answer, filter) =>
  answer.spans.filter((span) => doc.labelled && span.false_alarm && ofType(span, filter));
/** @param {Answer} answer @param {Filter} filter */
export const findsOf = (answer, filter) => new Set(answer.spans.filter((span) => ofType(span, filter)).map(spanKey));

/** How many tools gave each find, and how many answered at all. @param {Doc} doc @param {Filter} filter */
export function tally(doc, filter) {
  const answers = doc.answers.filter((answer) => !answer.failure);
  /** @type {Map<string, number>} */
  const votes = new Map();
  for (const answer of answers) {
    for (const key of findsOf(answer, filter)) votes.set(key, (votes.get(key) ?? 0) + 1);
  }
  return { votes, voters: answers.length };
}

/** With a tool chosen, that tool must lack a majority on some find. @param {Doc} doc @param {Filter} filter */
function disagree(doc, filter) {
  const { votes, voters } = tally(doc, filter);
  if (!filter.tool) return [...votes.values()].some((count) => count < voters);
  const answer = doc.answers[run.entries.indexOf(filter.tool)];
  const own = findsOf(answer, filter);
  return !answer.failure && [...votes].some(([key, count]) => 2 * (own.has(key) ? count : voters - count) <= voters);
}

/** @type {Record<string, {label: string, test: (doc: Doc, answer: Answer, filter: Filter) => boolean}>} */
export const ANSWER_KINDS = {
  review: { label: "Review queue", test: (_, answer) => answer.rewrite?.needs_review === true },
  leaks: { label: `${LEAK[0].toUpperCase()}${LEAK.slice(1)}s`, test: (doc, answer, filter) => leakCount(doc, answer, filter) > 0 },
  "false-alarms": { label: "False alarms", test: (doc, answer, filter) => alarmsOf(doc, answer, filter).length > 0 },
  failures: { label: "Failures", test: (_, answer) => Boolean(answer.failure) },
};

/** @param {Filter} filter */
export const chosenTools = (filter) => run.entries.flatMap((name, at) => (!filter.tool || name === filter.tool ? [at] : []));

/** @param {Doc} doc @param {Filter} filter */
function inScope(doc, filter) {
  if (filter.language && doc.lang !== filter.language) return false;
  if (filter.dataset && doc.dataset !== filter.dataset) return false;
  return !filter.search || [doc.id, doc.text].some((text) => text.toLowerCase().includes(filter.search));
}

/** @param {Filter} filter */
export function matchingDocuments(filter) {
  const tools = chosenTools(filter);
  const kind = ANSWER_KINDS[filter.kind];
  return run.documents.filter((doc) => {
    if (!inScope(doc, filter)) return false;
    if (filter.kind === "disagree") return !doc.labelled && disagree(doc, filter);
    if (kind && !tools.some((at) => kind.test(doc, doc.answers[at], filter))) return false;
    const typed = (/** @type {Span[]} */ spans) => spans.some((span) => ofType(span, filter));
    return !filter.type || typed(doc.gold) || tools.some((at) => typed(doc.answers[at].spans));
  });
}

/** The most agreed on come first. @param {Filter} filter */
export function matchingMistakes(filter) {
  return run.documents
    .filter((doc) => inScope(doc, filter))
    .flatMap((doc) => doc.likely_missing.map((span) => ({ doc, span })))
    .filter(({ span }) => ofType(span, filter) && (!filter.tool || span.entries.includes(filter.tool)))
    .sort((a, b) => b.span.entries.length - a.span.entries.length);
}

/** Within these documents. @param {Doc[]} docs @param {Filter} filter */
export function countsIn(docs, filter) {
  const tools = chosenTools(filter);
  /** @param {(doc: Doc, answer: Answer) => number} count */
  const total = (count) => sum(docs.flatMap((doc) => tools.map((at) => count(doc, doc.answers[at]))));
  return {
    review: total((_, answer) => Number(answer.rewrite?.needs_review === true)),
    leaks: Math.round(total((doc, answer) => leakCount(doc, answer, filter))),
    falseAlarms: rewriting ? 0 : total((doc, answer) => alarmsOf(doc, answer, filter).length),
    failures: total((_, answer) => Number(Boolean(answer.failure))),
  };
}

/** The host's totals, which also cover the documents that the page lacks. No search narrows them. @param {Filter} filter */
export function countsInRun(filter) {
  /** @type {<T>(byName: Record<string, T>, wanted: string) => T[]} */
  const chosen = (byName, wanted) => Object.keys(byName).filter((name) => !wanted || name === wanted).map((name) => byName[name]);
  const languages = chosen(run.datasets, filter.dataset).flatMap(({ totals }) => chosen(totals, filter.language));
  const totals = languages.flatMap((byType) => chosen(byType, filter.type));
  /** @param {"leaks" | "false_alarms" | "failures"} count */
  const ofTools = (count) => sum(totals.flatMap((own) => chosenTools(filter).map((at) => own[count][at] ?? 0)));
  return {
    values: sum(totals.map((own) => own.values)),
    review: 0,
    leaks: ofTools("leaks"),
    falseAlarms: ofTools("false_alarms"),
    failures: ofTools("failures"),
  };
}
