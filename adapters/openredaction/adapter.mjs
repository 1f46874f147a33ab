// OpenRedaction as in its quick start, without the learning store that it keeps on disk.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

import { serve } from "leakmeter-adapter";
import { allPatterns, OpenRedaction } from "openredaction";

/** @param {{ confidence_threshold: number }} config */
function load(config) {
  const redactor = new OpenRedaction({
    redactionMode: "placeholder",
    enableLearning: false,
    confidenceThreshold: config.confidence_threshold,
  });
  return async (/** @type {string} */ text) => {
    const { detections, redacted } = await redactor.detect(text);
    const spans = detections.map(({ position: [start, end], type, confidence, value }) => ({
      start,
      end,
      label: type,
      score: confidence,
      text: value,
    }));
    return { spans, redacted };
  };
}

function version() {
  // The package's exports hide its manifest, so find it from the entry point in dist/.
  const main = createRequire(import.meta.url).resolve("openredaction");
  return JSON.parse(readFileSync(join(main, "../../package.json"), "utf8")).version;
}

await serve(load, { version, labels: [...new Set(allPatterns.map(({ type }) => type))] });
