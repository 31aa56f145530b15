/** A join's options and outputs. */

import type * as native from "../wasm/simjoin.js";
import { checkedIds, checkedWhole, translated } from "./errors.js";
import { copyKeys, type Keys } from "./items.js";
import type { Clusters, Count, Counts, Groups, Neighbors, Pairs } from "./results.js";

export interface Watch {
  /** Ends the join after its present batch. The output then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Gets the share of the work that is done. An exception from it ends the join. */
  onProgress?: (fraction: number) => void;
}

export interface Format extends Watch {
  /** Whether to return each match's distance, or its similarity. */
  distances?: boolean;
  /** Whether matches may come in any order, which is faster. */
  unordered?: boolean;
}

/** Takes an object in the module's memory, and frees it when the output has ended. */
export type Hold = <T extends { free(): void }>(object: T) => T;

/**
 * A join that has not started. Each output runs it.
 *
 * In a self-join, `count` and `pairs` see each pair once, with left < right; `counts` and `neighbors`
 * are symmetric, and leave out the item itself. A join for the k best is directed, and has each row
 * in the order of (distance, id).
 */
export class Join {
  readonly #start: (hold: Hold) => native.Join;

  constructor(start: (hold: Hold) => native.Join) {
    this.#start = start;
  }

  /**
   * The same join, where only items with equal keys match, in place of any earlier keys. A self-join
   * takes the keys of its items, and any other join those of its left and of its right side.
   */
  by(keys: Keys, rightKeys?: Keys): Join {
    return new Join((hold) => {
      const join = this.#start(hold);
      if (rightKeys === undefined) join.by(hold(copyKeys(keys)));
      else join.bySides(hold(copyKeys(keys)), hold(copyKeys(rightKeys)));
      return join;
    });
  }

  /** The number of matching pairs. It takes no memory for them. */
  count(watch: Watch = {}): Promise<Count> {
    return this.#run(watch, (join) => join.count());
  }

  /** The number of matches of each left item. */
  counts(watch: Watch = {}): Promise<Counts> {
    return this.#run(watch, (join) => join.counts());
  }

  /** All matching pairs, sorted by id unless `unordered`. */
  pairs(format: Format = {}): Promise<Pairs> {
    return this.#run(format, (join) => join.pairs());
  }

  /** The matches of each left item, each row sorted by id unless `unordered`. */
  neighbors(format: Format = {}): Promise<Neighbors> {
    return this.#run(format, (join) => join.neighbors());
  }

  /** The connected components of a self-join under one threshold, each named by its lowest id. */
  groups(watch: Watch = {}): Promise<Groups> {
    return this.#run(watch, (join) => join.groups());
  }

  /**
   * Deduplicates a self-join under one threshold. Items are visited by id, or in that `order`. One is
   * kept unless a kept item before it matches it, whose id is then its label.
   */
  representatives(options: Watch & { order?: ArrayLike<number> } = {}): Promise<Groups> {
    const { order } = options;
    return this.#run(options, (join) =>
      join.representatives(order && checkedIds(order, "the order")),
    );
  }

  /** DBSCAN on a self-join under one threshold. `minPoints` includes the item itself. */
  dbscan(minPoints: number, watch: Watch = {}): Promise<Clusters> {
    return this.#run(watch, (join) => join.dbscan(checkedWhole(minPoints, "minPoints", 1)));
  }

  async #run<T>(format: Format, output: (join: native.Join) => Promise<T>): Promise<T> {
    const { signal, onProgress, distances = false, unordered = false } = format;
    const failure = new AbortController();
    const stop = AbortSignal.any(signal ? [signal, failure.signal] : [failure.signal]);
    const held: { free(): void }[] = [];
    let cancel = (): void => {};
    try {
      stop.throwIfAborted();
      const join = this.#start((object) => {
        held.push(object);
        return object;
      });
      cancel = () => join.cancel();
      stop.addEventListener("abort", cancel);
      join.format(distances, unordered);
      if (onProgress) {
        join.onProgress((fraction: number) => {
          try {
            onProgress(fraction);
          } catch (cause) {
            failure.abort(cause);
          }
        });
      }
      const result = await output(join);
      stop.throwIfAborted();
      return result;
    } catch (cause) {
      throw stop.aborted ? stop.reason : translated(cause);
    } finally {
      stop.removeEventListener("abort", cancel);
      for (const object of held) object.free();
    }
  }
}
