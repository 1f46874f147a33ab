import js from "@eslint/js";
import globals from "globals";

const REPORT_SCRIPTS = "host/report/assets/**/*.js";

export default [
  { ignores: ["**/target/", "**/.venv/", "dist/", "results/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [REPORT_SCRIPTS], languageOptions: { globals: globals.nodeBuiltin } },
  // Browser tests run in Node but hand functions to the page.
  { files: [REPORT_SCRIPTS, "tests/browser/**"], languageOptions: { globals: globals.browser } },
];
