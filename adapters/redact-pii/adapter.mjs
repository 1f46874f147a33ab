// redact-pii's synchronous redactor, as in its README.
import { createRequire } from "node:module";

import { serve } from "leakmeter-adapter";

const requireModule = createRequire(import.meta.url);

/** @param {Record<string, boolean>} config */
function load(config) {
  // The package's index would also load Google Cloud's client, which this redactor never uses.
  const { SyncCompositeRedactor } = requireModule("redact-pii/lib/SyncCompositeRedactor.js");
  const patterns = requireModule("redact-pii/lib/built-ins/simple-regexp-patterns.js");
  const known = ["names", ...Object.keys(patterns)];
  const switches = Object.entries(config).map(([name, enabled]) => {
    if (!known.includes(name)) throw new Error(`no redactor "${name}"; try ${known.join(", ")}`);
    return [name, { enabled }];
  });
  const redactor = new SyncCompositeRedactor({ builtInRedactors: Object.fromEntries(switches) });
  return (/** @type {string} */ text) => redactor.redact(text);
}

await serve(load, { version: requireModule("redact-pii/package.json").version });
