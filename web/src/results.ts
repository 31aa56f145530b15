/** What joins return. Ids are row numbers of the inputs. */

/** What a join did. */
export interface Stats {
  /** The adapter's name, or `cpu`. */
  device: string;
  algorithm: string;
  /** What ran, and why. Its text may change between releases. */
  plan: string;
  /** Why an automatic engine left the GPU and finished on the CPU, if it did. */
  fallback: string | undefined;
  batches: number;
  gpuBatches: number;
  seconds: number;
}

export interface Count {
  count: number;
  stats: Stats;
}

export interface Counts {
  /** The number of matches of each left item. */
  values: Uint32Array;
  stats: Stats;
}

export interface Pairs {
  left: Uint32Array;
  right: Uint32Array;
  /** Or similarities. They are there only if the output was asked for them. */
  distances: Float64Array | undefined;
  stats: Stats;
}

export interface Neighbors {
  /** Where each row starts in `ids`, and then where the last one ends. */
  offsets: Uint32Array;
  ids: Uint32Array;
  distances: Float64Array | undefined;
  stats: Stats;
}

export interface Groups {
  /** For each item, the id that names its group. */
  labels: Uint32Array;
  count: number;
  stats: Stats;
}

export interface Clusters {
  /** For each item, its cluster's number from 0, or −1 for noise. */
  labels: Int32Array;
  /** 1 for an item that has the least count of matches. */
  isCore: Uint8Array;
  count: number;
  stats: Stats;
}
