/** What a span's offsets count. JavaScript's own string indices are `"utf16"`. */
export type Unit = "utf16" | "codepoints" | "utf8";

export type Task = "detect" | "rewrite" | "language" | "clean";

export interface Span {
  /** Included. */
  start: number;
  /** Excluded. */
  end: number;
  label: string;
  score?: number | null;
  /** The text at these offsets as the tool saw it. The host checks it. */
  text?: string | null;
}

/** An answer with more to say than its spans or its text. */
export interface Result {
  spans?: Iterable<Span>;
  /** The tool's own redacted output, beside `spans`. */
  redacted?: string | null;
  /** In place of `spans`: what would otherwise be returned as a bare string. */
  text?: string;
  /** The tool did not read the whole text. */
  truncated?: boolean;
}

/** A string is redacted, rewritten or cleaned text, or a language code, as the task asks. */
export type Output = Iterable<Span> | string | Result;

export interface Document {
  id: string;
  text: string;
  /** Empty when the track gives no hint. */
  lang: string;
  /** Which draw of a random tool this is, from 0. */
  draw: number;
  /** Set when a rewrite comes back to an entry that declares `repairs`. */
  repair: { previous: string; leaked: string[] } | null;
}

export interface Context {
  task: Task;
  threads: number;
  device: string;
  /** 0 for no cap. */
  gpuMemoryBytes: number;
  /** The folder of the entry's models, if the host gave one. */
  models: string | undefined;
}

export type Detect = (text: string, lang: string, document: Document) => Output | Promise<Output>;

/** `config` is the entry's `[config]` table. */
export type Load<Config = Record<string, unknown>> = (
  config: Config,
  context: Context,
) => Detect | Promise<Detect>;

/** A function is called once `load` has finished, for facts that only the loaded tool knows. */
export type Lazy<T> = T | (() => T);

export interface Options {
  /** Default: `"utf16"`. */
  unit?: Unit;
  version?: Lazy<string>;
  modelVersion?: Lazy<string>;
  /** Every label that the tool can give. */
  labels?: Lazy<string[]>;
  /** Default: `["detect"]`. */
  tasks?: Task[];
  /** Default: `["cpu"]`. Loading on any other device fails. */
  devices?: string[];
}

/** Serves the tool on the socket named by `LEAKMETER_SOCKET`. Resolves once it listens. */
export function serve<Config = Record<string, unknown>>(
  load: Load<Config>,
  options?: Options,
): Promise<void>;
