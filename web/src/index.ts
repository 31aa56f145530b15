/**
 * Exact similarity joins on WebGPU, or on the CPU where there is none.
 *
 * ```js
 * const engine = await Engine.open();
 * const words = new Strings(["colour", "color", "cooler"]);
 * const { left, right } = await engine.selfJoin(words, Levenshtein.within(1)).pairs();
 * ```
 */

/// <reference lib="esnext.disposable" preserve="true" />

export { Engine, type EngineOptions, type SelfTest, selftest } from "./engine.js";
export { type ErrorKind, SimjoinError } from "./errors.js";
export {
  Bits,
  type Items,
  type Keys,
  Sets,
  SparseVectors,
  Strings,
  type TextOptions,
  type Texts,
  Vectors,
} from "./items.js";
export type { Format, Join, Watch } from "./join.js";
export {
  Angular,
  Chebyshev,
  Cosine,
  Dice,
  Euclidean,
  Hamming,
  Haversine,
  Indel,
  InnerProduct,
  Jaccard,
  JaroWinkler,
  Levenshtein,
  Manhattan,
  Osa,
  Overlap,
  type Predicate,
  SetCosine,
  SparseCosine,
  Tanimoto,
} from "./measures.js";
export type { WasmSource } from "./module.js";
export type { Clusters, Count, Counts, Groups, Neighbors, Pairs, Stats } from "./results.js";
