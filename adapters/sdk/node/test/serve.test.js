import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { start } from "./client.js";

const SDK = new URL("../src/serve.js", import.meta.url);

/** `load` travels as source, so it cannot use anything from this file. */
async function serving(t, load, options = "{}") {
  const source = `import { serve } from "${SDK}"; await serve(${load}, ${options});`;
  const adapter = await start(["--input-type=module", "--eval", source]);
  t.after(adapter.stop);
  return adapter;
}

const findIda = () => (text) =>
  Array.from(text.matchAll(/Ida/g), ({ index }) => ({ start: index, end: index + 3, label: "N" }));

test("the adapter is healthy and describes itself better after loading", async (t) => {
  const adapter = await serving(t, findIda, `{ version: "1.2", labels: () => ["N"] }`);
  for (const name of ["", "leakmeter.v1.Adapter"]) {
    assert.equal((await adapter.health(name)).status, "SERVING");
  }
  const before = await adapter.describe();
  assert.deepEqual(before, {
    contract: 1,
    toolVersion: "1.2",
    modelVersion: "",
    labels: [],
    tasks: ["TASK_DETECT"],
  });
  await adapter.load();
  assert.deepEqual(await adapter.describe(), { ...before, labels: ["N"] });
});

test("string indices arrive as code points, with no score invented", async (t) => {
  const adapter = await serving(t, findIda);
  await adapter.load();
  const [found, empty] = await adapter.process("\ufeff😀 Ida", "");
  assert.deepEqual(found.detection, { spans: [{ start: 3, end: 6, label: "N" }] });
  assert.ok(found.seconds > 0);
  assert.deepEqual([empty.id, empty.detection], ["1", { spans: [] }]);
});

test("a result carries a zero score, the tool's output and truncation", async (t) => {
  const load = async () => async () => ({
    spans: [{ start: 2, end: 3, label: "N", score: 0, text: "a" }],
    redacted: "é*",
    truncated: true,
  });
  const adapter = await serving(t, load, `{ unit: "utf8" }`);
  await adapter.load();
  const [{ detection, truncated }] = await adapter.process("éa");
  assert.deepEqual(detection, {
    spans: [{ start: 1, end: 2, label: "N", score: 0, text: "a" }],
    redacted: "é*",
  });
  assert.equal(truncated, true);
});

test("a fault fails only its document", async (t) => {
  const load = () => (text) =>
    ({
      throws: () => JSON.parse("{"),
      rejects: () => Promise.reject(new Error("no")),
      forgets: () => undefined,
      misnames: () => ({ hits: [] }),
      unlabelled: () => [{ start: 0, end: 1 }],
      unscorable: () => [{ start: 0, end: 1, label: "N", score: NaN }],
      overruns: () => [{ start: 0, end: 99, label: "N" }],
      works: () => [],
    })[text]();
  const adapter = await serving(t, load);
  await adapter.load();
  const faults = ["throws", "rejects", "forgets", "misnames", "unlabelled", "unscorable"];
  const answers = await adapter.process(...faults, "overruns", "works");
  assert.deepEqual(
    answers.map(({ error }) => error?.kind),
    [...faults.map(() => "KIND_TOOL_ERROR"), "KIND_BAD_SPAN", undefined],
  );
});

test("a rewriter sees its settings, the hint, the draw and the repair", async (t) => {
  const load = (config, context) => (_text, lang, document) =>
    [config.mode, context.task, context.threads, lang, document.draw, document.repair.leaked].join();
  const adapter = await serving(t, load, `{ tasks: ["detect", "rewrite"] }`);
  await adapter.load({ task: "TASK_REWRITE", threads: 2, configJson: '{"mode": "m"}' });
  const [{ text }] = await adapter.process({ lang: "nl", draw: 3, repair: { leaked: ["Ida"] } });
  assert.equal(text, "m,rewrite,2,nl,3,Ida");
});

test("a string is a language in the language task, even when empty", async (t) => {
  const adapter = await serving(t, () => (text) => text, `{ tasks: ["language"] }`);
  await adapter.load({ task: "TASK_LANGUAGE" });
  const answers = await adapter.process("nl", "");
  assert.deepEqual(
    answers.map(({ language }) => language),
    ["nl", ""],
  );
});

test("half a surrogate pair leaves as valid UTF-8", async (t) => {
  const adapter = await serving(t, () => (text) => text.slice(0, 1));
  await adapter.load();
  assert.equal((await adapter.process("😀"))[0].text, "\ufffd");
});

test("messages may exceed gRPC's usual 4 MiB in both directions", async (t) => {
  const adapter = await serving(t, () => (text) => text);
  await adapter.load();
  assert.equal((await adapter.process("a".repeat(6_000_000)))[0].text.length, 6_000_000);
});

test("headers come first and a batch is answered before the next one hangs", async (t) => {
  const load = () => (text) => {
    while (text === "hang");
    return text.repeat(500_000);
  };
  const adapter = await serving(t, load);
  await adapter.load();
  const stream = adapter.stream();
  await once(stream, "metadata");
  for (const text of ["a", "hang"]) stream.write({ documents: [{ id: text, text }] });
  const [{ answers }] = await once(stream, "data");
  assert.equal(answers[0].id, "a");
  stream.cancel();
  await once(stream, "error");
});

test("the adapter outlives a cancelled stream", async (t) => {
  const adapter = await serving(t, findIda);
  await adapter.load();
  const stream = adapter.stream();
  await once(stream, "metadata");
  stream.cancel();
  await once(stream, "error");
  assert.equal((await adapter.process("Ida"))[0].detection.spans.length, 1);
});

test("a load that cannot be honoured fails with its cause", async (t) => {
  const adapter = await serving(t, () => Promise.reject(new Error("no model")));
  await assert.rejects(adapter.load(), /no model/);
  await assert.rejects(adapter.load({ device: "cuda" }), /device "cuda"/);
  await assert.rejects(adapter.load({ task: "TASK_CLEAN" }), /not TASK_CLEAN/);
  await assert.rejects(adapter.process("Ida"), /call Load first/);
});

test("an unknown unit stops the adapter at once", async (t) => {
  await assert.rejects(serving(t, findIda, `{ unit: "bytes" }`), /unit "bytes"/);
});
