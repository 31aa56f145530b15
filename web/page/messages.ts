/** What the page and its worker say to each other. The worker holds the table and the result. */

import type { SelfTest } from "../dist/index.js";
import type { MeasureName } from "./measures.js";

export interface Settings {
  columns: number[];
  measure: MeasureName;
  threshold: number;
  output: "pairs" | "groups" | "representatives";
  device: "auto" | "cpu" | "gpu";
}

export interface Places {
  /** The latitude and the longitude of each row. */
  degrees: Float64Array;
  /** For each row, a number that it shares with its matches; or −1 if it has none. */
  colours: Int32Array;
}

export interface Outcome {
  summary: string;
  /** `cpu`, or the adapter's name. */
  device: string;
  /** Why the join left the GPU, if it did. */
  fallback: string | undefined;
  seconds: number;
  names: string[];
  firstRows: string[][];
  rowCount: number;
  places: Places | undefined;
}

/** A newer `read` or `join` ends the join that is running. */
export interface Calls {
  read(file: Blob): Promise<{ names: string[]; rowCount: number }>;
  join(settings: Settings, onProgress: (fraction: number) => void): Promise<Outcome>;
  csv(): Promise<Blob>;
  selftest(): Promise<SelfTest>;
}
