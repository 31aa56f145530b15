/**
 * Times joins of the towns in Chromium and in the native build, on both engines. docs/web.md gives
 * the method.
 */

import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { browse, parseCsv, scratch } from "./browser.js";

const TOWNS = "../data/towns.csv";
const REPEATS = 3;
const PLACES = "--columns latitude,longitude --metric haversine";
const JOBS = {
  "places, s.Haversine.latLon().within(50)": `radius ${PLACES} --radius 50`,
  "places, s.Haversine.latLon().nearest(8)": `knn ${PLACES} -k 8`,
  "names, s.Levenshtein.within(2)": "strings --columns name --no-normalize --max-distance 2",
  "pieces, s.Jaccard.atLeast(0.5)": "sets --columns name --no-normalize --qgrams 3 --threshold 0.5",
};

for (const folder of ["dist", "wasm"]) cpSync(folder, join(scratch, folder), { recursive: true });
writeFileSync(join(scratch, "index.html"), "<!doctype html><title>Empty</title>");
const site = await browse(scratch);
const page = await site.open();
await page.evaluate(
  async (towns) => {
    const s = await import("./dist/index.js");
    const texts = towns.map(([name]) => name);
    const degrees = Float64Array.from(towns.flatMap((town) => town.slice(2)));
    const [names, pieces] = [new s.Strings(texts), s.Sets.qgrams(texts, 3)];
    Object.assign(globalThis, { s, names, pieces, places: new s.Vectors(degrees, 2) });
  },
  parseCsv(readFileSync(TOWNS, "utf8")).slice(1),
);

for (const device of ["gpu", "cpu"]) {
  await page.evaluate(async (device) => {
    globalThis.engine = await s.Engine.open({ device });
  }, device);
  for (const [job, command] of Object.entries(JOBS)) {
    const runs = [];
    for (let run = 0; run <= REPEATS; run++) {
      const pairs = `engine.selfJoin(${job}).pairs({ unordered: true })`;
      runs.push(await page.evaluate(`${pairs}.then((it) => [it.stats.seconds, it.left.length])`));
    }
    const [seconds, count] = runs.slice(1).sort(([a], [b]) => a - b)[REPEATS >> 1];
    const flags = `${command} --unordered --device ${device} --repeat ${REPEATS} --stats`;
    const options = { encoding: "utf8", stdio: ["ignore", "ignore", "pipe"] };
    const { stderr } = spawnSync(
      process.env.SIMJOIN_PROGRAM,
      [...flags.split(" "), TOWNS],
      options,
    );
    const native = JSON.parse(stderr.trim().split("\n").at(-1));
    if (native.results !== count) throw new Error(`${job}: ${count} pairs, not ${native.results}`);
    const times = `${seconds.toFixed(3)} s, and ${native.seconds.toFixed(3)} s on ${native.device}`;
    console.log(`${job}: ${count} pairs in ${times}`);
  }
}
await site.close();
