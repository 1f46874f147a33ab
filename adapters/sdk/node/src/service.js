// The three calls of leakmeter.v1.Adapter.
import { setImmediate } from "node:timers/promises";

import { Metadata, status } from "@grpc/grpc-js";

import { answer, explain } from "./answer.js";
import { CONTRACT_VERSION } from "./contract.js";
import { WIDTHS } from "./offsets.js";

/** @import { handleUnaryCall, ServerDuplexStream } from "@grpc/grpc-js" */
/** @import { Detect, Document, Lazy, Load, Options, Task } from "./api.js" */

/**
 * @typedef {object} LoadRequest
 * @property {string} configJson
 * @property {number} threads
 * @property {string} device
 * @property {number} gpuMemoryBytes
 * @property {string} task
 */

/** @type {Record<Task, string>} */
const WIRE_TASKS = {
  detect: "TASK_DETECT",
  rewrite: "TASK_REWRITE",
  language: "TASK_LANGUAGE",
  clean: "TASK_CLEAN",
};

/**
 * @template Config
 * @param {Load<Config>} load
 * @param {Options} options
 */
export function service(load, options) {
  const { unit = "utf16", tasks = ["detect"], devices = ["cpu"] } = options;
  requireOneOf("unit", unit, Object.keys(WIDTHS));
  for (const task of tasks) requireOneOf("task", task, Object.keys(WIRE_TASKS));

  /** @type {{ detect: Detect, task: Task } | undefined} */
  let tool;

  /**
   * @template {string | string[]} T
   * @param {Lazy<T> | undefined} fact
   */
  const known = (fact) => (typeof fact === "function" ? tool && fact() : fact);

  /** @param {LoadRequest} request */
  async function start({ configJson, threads, device, gpuMemoryBytes, task: asked }) {
    const task = tasks.find((name) => asked === "TASK_UNSPECIFIED" || WIRE_TASKS[name] === asked);
    if (!task) throw new Error(`this adapter serves ${tasks.join(", ")}, not ${asked}`);
    device ||= "cpu";
    requireOneOf("device", device, devices);
    const context = { task, threads, device, gpuMemoryBytes, models: process.env.LEAKMETER_MODELS };
    const detect = await load(JSON.parse(configJson || "{}"), context);
    if (typeof detect !== "function") throw new TypeError("`load` must return a function");
    tool = { detect, task };
  }

  return {
    /** @type {handleUnaryCall<object, object>} */
    describe: (_call, reply) =>
      reply(null, {
        contract: CONTRACT_VERSION,
        toolVersion: known(options.version),
        modelVersion: known(options.modelVersion),
        labels: known(options.labels),
        tasks: tasks.map((task) => WIRE_TASKS[task]),
      }),

    /** @type {handleUnaryCall<LoadRequest, object>} */
    load: (call, reply) => {
      start(call.request).then(
        () => reply(null, {}),
        (error) => {
          console.error(explain(error));
          reply({ code: status.FAILED_PRECONDITION, details: String(error).toWellFormed() });
        },
      );
    },

    /** @param {ServerDuplexStream<{ documents: Document[] }, object>} call */
    process: async (call) => {
      if (!tool) {
        call.emit("error", { code: status.FAILED_PRECONDITION, details: "call Load first" });
        return;
      }
      // A client may wait for the headers before it sends its first batch.
      call.sendMetadata(new Metadata());
      try {
        for await (const { documents } of call.iterator({ destroyOnReturn: false })) {
          /** @type {object[]} */
          const answers = [];
          for (const document of documents) {
            answers.push(await answer(tool.detect, document, tool.task, unit));
          }
          // Flush before the next batch: a synchronous tool blocks the event loop, and answers
          // still in the buffer would be lost to a hang or crash that is not theirs.
          await new Promise((flushed) => call.write({ answers }, flushed));
          await setImmediate();
        }
        call.end();
      } catch (error) {
        if (!call.cancelled) call.emit("error", { code: status.INTERNAL, details: String(error) });
      }
    },
  };
}

/**
 * @param {string} what
 * @param {string} value
 * @param {string[]} allowed
 */
function requireOneOf(what, value, allowed) {
  if (!allowed.includes(value)) {
    throw new RangeError(`the ${what} "${value}" is not one of: ${allowed.join(", ")}`);
  }
}
