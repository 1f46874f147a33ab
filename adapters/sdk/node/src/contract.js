// The gRPC service, loaded from this package's copy of the contract.
import { fileURLToPath } from "node:url";

import { loadSync } from "@grpc/proto-loader";

export const CONTRACT_VERSION = 1;
export const SERVICE_NAME = "leakmeter.v1.Adapter";

const MESSAGE_BYTES = 256 * 1024 * 1024;

export const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": MESSAGE_BYTES,
  "grpc.max_send_message_length": MESSAGE_BYTES,
};

const definitions = loadSync(fileURLToPath(new URL("../adapter.proto", import.meta.url)), {
  defaults: true,
  enums: String,
  longs: Number,
});

export const SERVICE = /** @type {import("@grpc/grpc-js").ServiceDefinition} */ (
  definitions[SERVICE_NAME]
);
