// Starts an adapter as the host does and talks to it over its socket.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { credentials, makeClientConstructor } from "@grpc/grpc-js";
import { service as health } from "grpc-health-check";

import { CHANNEL_OPTIONS, SERVICE } from "../src/contract.js";

export async function start(nodeArguments) {
  const folder = mkdtempSync(join(tmpdir(), "adapter-"));
  const socket = join(folder, "socket");
  const child = spawn(process.execPath, nodeArguments, {
    env: { LEAKMETER_SOCKET: socket },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (chunk) => (log += chunk));
  const closed = once(child, "close");
  while (!existsSync(socket)) {
    if (child.exitCode !== null) {
      await closed;
      rmSync(folder, { recursive: true });
      throw new Error(log);
    }
    await setTimeout(20);
  }

  const Client = makeClientConstructor({ ...SERVICE, ...health }, "Client");
  const client = new Client(`unix:${socket}`, credentials.createInsecure(), CHANNEL_OPTIONS);
  const call = (name, request) => promisify(client[name].bind(client))(request);
  return {
    health: (service) => call("check", { service }),
    describe: () => call("describe", {}),
    load: (request = {}) => call("load", { task: "TASK_DETECT", device: "cpu", ...request }),
    stream: () => client.process(),
    async process(...documents) {
      const stream = client.process();
      stream.end({
        documents: documents.map((document, index) => ({
          id: String(index),
          ...(typeof document === "string" ? { text: document } : document),
        })),
      });
      return (await stream.toArray()).flatMap((batch) => batch.answers);
    },
    async stop() {
      client.close();
      child.kill();
      await closed;
      rmSync(folder, { recursive: true });
    },
  };
}
