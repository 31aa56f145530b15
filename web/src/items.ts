/**
 * The inputs of a join. They only hold on to their arrays. Each output copies those into the
 * module's memory and frees them again, so nothing has to be closed.
 */

import * as native from "../wasm/simjoin.js";
import { checkedFloats, checkedIds, checkedWhole, SimjoinError } from "./errors.js";

/** The key of the method that makes the module's copy. */
export const copy = Symbol("copy");

export abstract class Items {
  readonly [copy]: () => native.Items;

  protected constructor(make: () => native.Items) {
    this[copy] = make;
  }
}

/** A null or undefined text keeps its row, and matches nothing. */
export type Texts = readonly (string | null | undefined)[];

/** What is done to each text before it is compared. */
export interface TextOptions {
  /** Each run of punctuation, symbols and white space becomes one space. */
  stripPunctuation?: boolean;
  sortTokens?: boolean;
}

function checkedTexts(texts: Texts): unknown[] {
  if (!Array.isArray(texts)) throw new TypeError("texts must come in an array");
  const row = texts.findIndex((it) => it != null && (typeof it !== "string" || !it.isWellFormed()));
  if (row < 0) return texts;
  const found = typeof texts[row] === "string" ? "half of a surrogate pair" : "no string";
  throw new SimjoinError(`row ${row} holds ${found}`, "InvalidInput", row);
}

/** Points, row after row. */
export class Vectors extends Items {
  constructor(coordinates: ArrayLike<number>, dimensions: number) {
    checkedWhole(dimensions, "the dimensions", 1);
    super(() =>
      coordinates instanceof Float32Array
        ? native.Items.floats(coordinates, dimensions)
        : native.Items.doubles(checkedFloats(coordinates, "the coordinates"), dimensions),
    );
  }
}

/** Strings, compared by their code points. Nothing is normalised, and case counts. */
export class Strings extends Items {
  constructor(texts: Texts, options: TextOptions = {}) {
    super(() => native.Items.strings(checkedTexts(texts), options));
  }
}

/** Packed bit strings, row after row. */
export class Bits extends Items {
  constructor(bytes: Uint8Array, bytesPerRow: number) {
    if (!(bytes instanceof Uint8Array)) throw new TypeError("bits must come in a Uint8Array");
    checkedWhole(bytesPerRow, "the bytes of a row", 1);
    super(() => native.Items.bits(bytes, bytesPerRow));
  }
}

/** Sets of tokens. An empty one matches nothing. */
export class Sets extends Items {
  /** Set `i` has the `tokens` from `offsets[i]` up to `offsets[i + 1]`. */
  static fromOffsets(tokens: ArrayLike<number>, offsets: ArrayLike<number>): Sets {
    return new Sets(() =>
      native.Items.sets(checkedIds(tokens, "the tokens"), checkedIds(offsets, "the offsets")),
    );
  }

  /** What lies between white space in each text. */
  static words(texts: Texts, options: TextOptions = {}): Sets {
    return new Sets(() => native.Items.tokenized(checkedTexts(texts), undefined, options));
  }

  /** Each run of `q` characters, with no padding. A shorter text is one token. */
  static qgrams(texts: Texts, q: number, options: TextOptions = {}): Sets {
    checkedWhole(q, "q", 1);
    return new Sets(() => native.Items.tokenized(checkedTexts(texts), q, options));
  }
}

/** Weighted sparse rows. */
export class SparseVectors extends Items {
  /** Row `i` has the `columns` and `weights` from `offsets[i]` up to `offsets[i + 1]`. */
  static fromCsr(
    offsets: ArrayLike<number>,
    columns: ArrayLike<number>,
    weights: ArrayLike<number>,
    dimensions: number,
  ): SparseVectors {
    checkedWhole(dimensions, "the dimensions", 0);
    return new SparseVectors(() =>
      native.Items.sparse(
        checkedIds(offsets, "the offsets"),
        checkedIds(columns, "the columns"),
        checkedFloats(weights, "the weights"),
        dimensions,
      ),
    );
  }

  /** The TF-IDF weights of `sets`. A join takes the weights of its right side. */
  static tfidf(sets: Sets): SparseVectors {
    return new SparseVectors(() => sets[copy]().tfidf());
  }
}

/** Texts, or whole numbers. A key that is null, undefined or NaN matches nothing. */
export type Keys = Texts | ArrayLike<number | null | undefined>;

export function copyKeys(keys: Keys): native.Keys {
  if (Array.isArray(keys) && keys.some((key) => typeof key === "string")) {
    return native.Keys.texts(checkedTexts(keys));
  }
  const checked = (key: unknown, row: number): number => {
    if (key == null || Number.isNaN(key)) return NaN;
    if (Number.isSafeInteger(key)) return key as number;
    throw new SimjoinError(
      `row ${row} holds the key ${key}, which is no whole number or text`,
      "InvalidInput",
      row,
    );
  };
  return native.Keys.integers(Float64Array.from(keys as ArrayLike<unknown>, checked));
}
