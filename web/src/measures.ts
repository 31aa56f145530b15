/** The measures, and the predicates that they make. */

import { checkedFloats, checkedNumber, checkedWhole } from "./errors.js";

/** Which pairs match. A measure makes it, as in `Euclidean.within(0.5)`. */
export class Predicate {
  /** Of each query's matches, only so many best. */
  readonly k?: number;
  readonly period?: Float64Array;

  constructor(
    readonly measure: string,
    /** The greatest distance, or the least similarity. */
    readonly threshold: number,
    /** Whether that, and each of the join's distances, is a similarity. */
    readonly isSimilarity: boolean,
    readonly latitudeColumn?: number,
  ) {}

  /** Of each query's matches, only the `k` best. Ties go to the lower id. */
  nearest(k: number): Predicate {
    return this.#with({ k: checkedWhole(k, "k", 1) });
  }

  /** The same in a periodic box, with a length for each axis; 0 leaves an axis open. */
  periodic(lengths: ArrayLike<number>): Predicate {
    return this.#with({ period: checkedFloats(lengths, "the box's lengths").slice() });
  }

  #with(fields: Partial<Predicate>): Predicate {
    return Object.assign(
      new Predicate(this.measure, this.threshold, this.isSimilarity),
      this,
      fields,
    );
  }
}

export interface Distance {
  /** Pairs whose distance is at most `radius`. */
  within(radius: number): Predicate;
  /** Each query's `k` nearest, however far. */
  nearest(k: number): Predicate;
}

export interface Similarity {
  /** Pairs whose similarity is at least `least`. */
  atLeast(least: number): Predicate;
  /** Each query's `k` most similar. */
  mostSimilar(k: number): Predicate;
}

function distance(name: string, latitudeColumn?: number): Distance {
  const within = (radius: number): Predicate =>
    new Predicate(name, checkedNumber(radius, "the radius"), false, latitudeColumn);
  return { within, nearest: (k) => within(Infinity).nearest(k) };
}

function similarity(name: string): Similarity {
  const atLeast = (least: number): Predicate =>
    new Predicate(name, checkedNumber(least, "the similarity"), true);
  return { atLeast, mostSimilar: (k) => atLeast(-Infinity).nearest(k) };
}

function both(name: string): Distance & Similarity {
  return { ...distance(name), ...similarity(name) };
}

export const Euclidean: Distance = distance("euclidean");
export const Manhattan: Distance = distance("manhattan");
export const Chebyshev: Distance = distance("chebyshev");
/** Its distance is 1 less the similarity. */
export const Cosine: Distance & Pick<Similarity, "atLeast"> = {
  ...distance("cosine"),
  atLeast: similarity("cosine").atLeast,
};
export const InnerProduct: Similarity = similarity("inner-product");
/** Kilometres on the Earth, between places in degrees. */
export const Haversine = {
  latLon: (): Distance => distance("haversine", 0),
  lonLat: (): Distance => distance("haversine", 1),
};
/** Degrees on the sky. */
export const Angular = {
  decRa: (): Distance => distance("angular", 0),
  raDec: (): Distance => distance("angular", 1),
};

export const Levenshtein: Distance & Similarity = both("levenshtein");
export const Indel: Distance & Similarity = both("indel");
export const Osa: Distance & Similarity = both("osa");
export const JaroWinkler: Similarity = similarity("jaro-winkler");

export const Hamming: Distance = distance("hamming");
export const Tanimoto: Similarity = similarity("tanimoto");

export const Jaccard: Similarity = similarity("jaccard");
export const Dice: Similarity = similarity("dice");
export const SetCosine: Similarity = similarity("set-cosine");
export const Overlap: Similarity = similarity("overlap");
export const SparseCosine: Similarity = similarity("sparse-cosine");
