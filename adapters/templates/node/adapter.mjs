// Replace the patterns with your tool, then run `leakmeter adapter check` on this folder.
import { serve } from "leakmeter-adapter";

const PATTERNS = {
  email: /\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+/g,
  phone: /\+?\(?\d[\d ().-]{6,16}\d/g,
};

/**
 * Offsets are string indices, end excluded. A span may also have a `score`.
 * @param {string} text
 */
function detect(text) {
  return Object.entries(PATTERNS).flatMap(([label, pattern]) =>
    Array.from(text.matchAll(pattern), (hit) => ({
      start: hit.index,
      end: hit.index + hit[0].length,
      label,
    })),
  );
}

// Runs once, without a network, and is given the [config] table of entry.toml. It may be async.
function load() {
  return detect;
}

await serve(load, { labels: Object.keys(PATTERNS) });
