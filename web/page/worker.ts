/** Does all of the page's work, so that the page itself stays responsive. */

import { expose } from "comlink";
import { Engine, SimjoinError, selftest, type Watch } from "../dist/index.js";
import { findMatches, type Matches } from "./matching.js";
import type { Calls, Settings } from "./messages.js";
import { readTable, rowsOf, type Sheet, type Table, toCsv } from "./table.js";

const SHOWN_ROWS = 200;
/** A result is held twice for a moment: in the module, and in its typed arrays. */
const MOST_RESULT_BYTES = 256 * 2 ** 20;
const wasm = new URL("simjoin.wasm", import.meta.url);

const engines = new Map<Settings["device"], Engine>();
let table: Table | undefined;
let sheet: Sheet | undefined;
let running = new AbortController();

function restart(): AbortSignal {
  running.abort();
  running = new AbortController();
  return running.signal;
}

async function matchesOn(
  device: Settings["device"],
  settings: Settings,
  watch: Watch,
): Promise<Matches> {
  const engine =
    engines.get(device) ?? (await Engine.open({ device, hostLimit: MOST_RESULT_BYTES, wasm }));
  engines.set(device, engine);
  if (!table) throw new Error("Choose a table first.");
  return findMatches(engine, table, settings, watch);
}

/** A forced GPU never falls back by itself. After a failure, the next join opens the GPU anew. */
async function matchesAnywhere(settings: Settings, watch: Watch): Promise<Matches> {
  try {
    const matches = await matchesOn(settings.device, settings, watch);
    if (matches.stats.fallback) engines.delete(settings.device);
    return matches;
  } catch (cause) {
    if (!(cause instanceof SimjoinError && ["DeviceFault", "NoDevice"].includes(cause.kind)))
      throw cause;
    engines.delete(settings.device);
    const matches = await matchesOn("cpu", settings, watch);
    const fallback = cause.kind === "NoDevice" ? "this browser offers no WebGPU" : cause.message;
    return { ...matches, stats: { ...matches.stats, fallback } };
  }
}

function inThePagesWords(cause: unknown): never {
  if (!(cause instanceof SimjoinError)) throw cause;
  if (cause.kind === "ResultTooLarge") {
    throw new Error(
      "There are too many matches for the browser's memory. Tighten the threshold, or show clusters.",
    );
  }
  const { message, row } = cause;
  throw new Error(row === undefined ? message : message.replace(`row ${row}`, `Row ${row + 1}`));
}

const calls: Calls = {
  async read(file) {
    const read = readTable(await file.arrayBuffer());
    restart();
    table = read;
    return { names: read.names, rowCount: read.rows.length };
  },

  async join(settings, onProgress) {
    const [signal, start] = [restart(), performance.now()];
    const matches = await matchesAnywhere(settings, { signal, onProgress }).catch(inThePagesWords);
    signal.throwIfAborted();
    sheet = matches.sheet;
    return {
      summary: matches.summary,
      device: matches.stats.device,
      fallback: matches.stats.fallback,
      seconds: (performance.now() - start) / 1000,
      names: sheet.names,
      firstRows: rowsOf(sheet, 0, SHOWN_ROWS),
      rowCount: sheet.length,
      places: matches.places,
    };
  },

  async csv() {
    if (!sheet) throw new Error("There is no result yet.");
    return toCsv(sheet);
  },

  selftest: () => selftest({ wasm }),
};

expose(calls);
