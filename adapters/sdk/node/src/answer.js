// Runs the tool on one document and turns whatever happens into the contract's Answer.
import { BadSpanError, toCodePoints } from "./offsets.js";

/** @import { Detect, Document, Output, Result, Span, Task, Unit } from "./api.js" */

/**
 * @param {Detect} detect
 * @param {Document} document
 * @param {Task} task
 * @param {Unit} unit
 * @returns {Promise<object>}
 */
export async function answer(detect, document, task, unit) {
  const { id, text, lang } = document;
  const started = performance.now();
  const elapsed = () => (performance.now() - started) / 1000;
  try {
    const result = asResult(await detect(text, lang, document));
    // A generator does its work only when it is read, so read it on the tool's clock.
    const spans = result.spans && [...result.spans];
    const seconds = elapsed();
    const truncated = Boolean(result.truncated);
    if (!spans) {
      const field = task === "language" ? "language" : "text";
      const value = wireString(result.text ?? result.redacted, "an answer without spans");
      return { id, seconds, truncated, [field]: value };
    }
    if (task !== "detect") throw new TypeError(`the ${task} task needs a string, not spans`);
    const detection = {
      spans: toCodePoints(text, spans, unit).map(wireSpan),
      redacted: optionalString(result.redacted, "`redacted`"),
    };
    return { id, seconds, truncated, detection };
  } catch (error) {
    const kind = error instanceof BadSpanError ? "KIND_BAD_SPAN" : "KIND_TOOL_ERROR";
    return { id, seconds: elapsed(), error: { kind, message: explain(error) } };
  }
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function explain(error) {
  return String((error instanceof Error && error.stack) || error).toWellFormed();
}

/**
 * @param {Output} output
 * @returns {Result}
 */
function asResult(output) {
  if (typeof output === "string") return { text: output };
  // A forgotten `return` must not pass for "found nothing".
  if (typeof output !== "object" || output === null) {
    throw new TypeError("the adapter returned neither spans, a string nor a result");
  }
  return Symbol.iterator in output ? { spans: output } : output;
}

/**
 * @param {Span} span
 * @returns {Span}
 */
function wireSpan({ start, end, label, score, text }) {
  if (score !== undefined && score !== null && !Number.isFinite(score)) {
    throw new TypeError("a span's score must be a finite number");
  }
  return {
    start,
    end,
    score,
    label: wireString(label, "a span's label"),
    text: optionalString(text, "a span's text"),
  };
}

/**
 * A lone surrogate would be encoded as invalid UTF-8 and cost the host the whole batch.
 * @param {unknown} value
 * @param {string} what
 * @returns {string}
 */
function wireString(value, what) {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string`);
  return value.toWellFormed();
}

/**
 * @param {unknown} value
 * @param {string} what
 * @returns {string | undefined}
 */
function optionalString(value, what) {
  return value === undefined || value === null ? undefined : wireString(value, what);
}
