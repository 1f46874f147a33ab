// The package's entry point: listens on the host's socket.
import { promisify } from "node:util";

import { Server, ServerCredentials } from "@grpc/grpc-js";
import { HealthImplementation } from "grpc-health-check";

import { CHANNEL_OPTIONS, SERVICE, SERVICE_NAME } from "./contract.js";
import { service } from "./service.js";

/** @type {typeof import("./api.js").serve} */
export async function serve(load, options = {}) {
  const socket = process.env.LEAKMETER_SOCKET;
  if (!socket) {
    throw new Error(
      "LEAKMETER_SOCKET is not set. leakmeter starts adapters: try `leakmeter adapter check DIR`.",
    );
  }
  const server = new Server(CHANNEL_OPTIONS);
  server.addService(SERVICE, service(load, options));
  new HealthImplementation({ "": "SERVING", [SERVICE_NAME]: "SERVING" }).addToServer(server);
  const bind = promisify(server.bindAsync.bind(server));
  await bind(`unix:${socket}`, ServerCredentials.createInsecure());
}
