import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

test("the package's contract is the repository's", () => {
  assert.equal(read("../adapter.proto"), read("../../../../proto/leakmeter/v1/adapter.proto"));
});
