/** The engine, and the self-test. */

import * as native from "../wasm/simjoin.js";
import { checkedWhole, translated } from "./errors.js";
import { copy, Items } from "./items.js";
import { type Hold, Join } from "./join.js";
import { Predicate } from "./measures.js";
import { load, type WasmSource } from "./module.js";

export interface EngineOptions {
  /**
   * `auto`, which is the default, takes the GPU for the joins that earn it, and finishes on the CPU if
   * that fails or is missing. A forced `gpu` never falls back.
   */
  device?: "auto" | "cpu" | "gpu";
  /** The most bytes to hold on the GPU. */
  deviceBudget?: number;
  /** The most bytes of a result; 1 GiB unless set. */
  hostLimit?: number;
  /** For a bundler that does not carry the package's own file along. */
  wasm?: WasmSource;
}

function bytes(value: number | undefined, name: string): number | undefined {
  return value === undefined ? value : checkedWhole(value, name, 0, Number.MAX_SAFE_INTEGER);
}

function copied(items: Items, hold: Hold): native.Items {
  if (items instanceof Items) return hold(items[copy]());
  throw new TypeError("a join takes Vectors, Strings, Bits, Sets or SparseVectors");
}

function checked(predicate: Predicate): Predicate {
  if (predicate instanceof Predicate) return predicate;
  throw new TypeError("a join takes a predicate, such as Euclidean.within(1)");
}

function rethrow(cause: unknown): never {
  throw translated(cause);
}

/** Runs joins. It keeps its device and the compiled kernels, so keep one. */
export class Engine {
  readonly #native: native.Engine;

  private constructor(engine: native.Engine) {
    this.#native = engine;
  }

  static async open(options: EngineOptions = {}): Promise<Engine> {
    const { device = "auto", deviceBudget, hostLimit, wasm } = options;
    await load(wasm);
    const limits = [bytes(deviceBudget, "deviceBudget"), bytes(hostLimit, "hostLimit")];
    return new Engine(await native.Engine.open(String(device), ...limits).catch(rethrow));
  }

  /** Joins `items` with themselves. An item never matches itself; its duplicates do. */
  selfJoin(items: Items, predicate: Predicate): Join {
    return new Join((hold) => hold(this.#native.selfJoin(copied(items, hold), checked(predicate))));
  }

  /** Joins each of `left`, the queries, with each of `right`. */
  join(left: Items, right: Items, predicate: Predicate): Join {
    return new Join((hold) =>
      hold(this.#native.join(copied(left, hold), copied(right, hold), checked(predicate))),
    );
  }
}

export interface SelfTest {
  /** Whether the GPU gave the CPU's result in every check. */
  passed: boolean;
  /** To paste into a bug tracker. */
  report: string;
}

/** Runs joins of every kind on the GPU, and compares them with the CPU's. It rejects if there is no GPU. */
export async function selftest(options: Pick<EngineOptions, "wasm"> = {}): Promise<SelfTest> {
  await load(options.wasm);
  return (await native.selftest().catch(rethrow)) as SelfTest;
}
