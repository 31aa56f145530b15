/** The packed package, installed in an empty project. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { browse, native, parseCsv, scratch } from "./browser.js";

const inProject = (program, ...args) =>
  execFileSync(program, args, { cwd: scratch, encoding: "utf8" }).trim();
const packing = ["pack", "--ignore-scripts", "--silent", "--pack-destination", scratch];
const tarball = execFileSync("npm", packing, { encoding: "utf8" }).trim();
writeFileSync(join(scratch, "package.json"), '{ "type": "module" }');
inProject("npm", "install", "--offline", "--no-audit", "--no-fund", tarball);
const ENTRY = "./node_modules/simjoin/dist/index.js";
writeFileSync(join(scratch, "index.html"), "<!doctype html><title>Empty</title>");

const towns = parseCsv(readFileSync("../data/towns.csv", "utf8")).slice(1, 2001);
let seed = 1;
function random(end) {
  seed = (seed * 48271) % 2147483647;
  return seed % end;
}
const rowsOf = (count, length, end) =>
  Array.from({ length: count }, () => Array.from({ length }, () => random(end)));
const data = {
  places: towns.map((town) => town.slice(2).map(Number)),
  points: rowsOf(3000, 3, 60),
  wide: rowsOf(600, 48, 7).map((row) => row.map((it) => it - 3)),
  names: towns.map(([name]) => name.normalize()),
  hashes: rowsOf(1500, 4, 256),
  baskets: rowsOf(1500, 6, 40).map((row) => row.join(" ")),
};
const asLine = (name, row) =>
  name === "hashes" ? Buffer.from(row).toString("hex") : [row].flat().join(",");
for (const [name, rows] of Object.entries(data)) {
  const header = name === "places" ? ["lat,lon"] : [];
  const lines = [...header, ...rows.map((row) => asLine(name, row))];
  writeFileSync(join(scratch, `${name}.txt`), `${lines.join("\n")}\n`);
}

const site = await browse(scratch);
after(site.close);

/** A page whose globals are `s`, the package, and the `items` of each data set. */
async function open(prepare) {
  const page = await site.open(prepare);
  const start = async ({ entry, data }) => {
    const s = await import(entry);
    const vectors = (rows, type) => new s.Vectors(type.from(rows.flat()), rows[0].length);
    const items = {
      places: vectors(data.places, Float64Array),
      points: vectors(data.points, Float32Array),
      wide: vectors(data.wide, Float32Array),
      names: new s.Strings(data.names),
      hashes: new s.Bits(Uint8Array.from(data.hashes.flat()), 4),
      baskets: s.Sets.words(data.baskets),
      weights: s.SparseVectors.tfidf(s.Sets.qgrams(data.names, 3)),
    };
    Object.assign(globalThis, { s, items });
  };
  await page.evaluate(start, { entry: ENTRY, data });
  return page;
}

const page = await open();
await page.evaluate(async () => {
  globalThis.gpu = await s.Engine.open({ device: "gpu" });
  globalThis.tight = await s.Engine.open({ device: "gpu", deviceBudget: 2 ** 20 });
  globalThis.cpu = await s.Engine.open({ device: "cpu" });
});

function nativeOn(command) {
  const [subcommand, file, ...flags] = command.split(" ");
  return native(subcommand, join(scratch, `${file}.txt`), ...flags);
}

const JOINS = {
  "items.points, s.Euclidean.within(3)": "radius points --radius 3",
  "items.points, s.Manhattan.within(4).periodic([60, 60, 0])":
    "radius points --radius 4 --metric manhattan --period 60,60,0",
  "items.points, s.Euclidean.nearest(5)": "knn points -k 5",
  "items.places, s.Haversine.latLon().within(15)": "radius places --metric haversine --radius 15",
  "items.wide, s.Cosine.atLeast(0.4)": "radius wide --min-similarity 0.4",
  "items.wide, s.InnerProduct.mostSimilar(3)": "knn wide -k 3 --metric inner-product",
  "items.names, s.Levenshtein.within(2)": "strings names --max-distance 2",
  "items.names, s.Osa.nearest(2)": "strings names -k 2 --measure osa",
  "items.names, s.JaroWinkler.atLeast(0.9)":
    "strings names --min-similarity 0.9 --measure jaro-winkler",
  "items.hashes, s.Hamming.within(6)": "radius hashes --metric hamming --radius 6",
  "items.hashes, s.Tanimoto.mostSimilar(3)": "knn hashes --metric tanimoto -k 3",
  "items.baskets, s.Jaccard.atLeast(0.5)": "sets baskets --min-similarity 0.5",
  "items.baskets, s.Dice.mostSimilar(2)": "sets baskets -k 2 --measure dice",
  "items.weights, s.SparseCosine.atLeast(0.6)":
    "sets names --min-similarity 0.6 --measure tfidf --qgrams 3",
};

for (const [join, command] of Object.entries(JOINS)) {
  test(`${join} equals the native result`, async () => {
    const expected = nativeOn(`${command} --distances`);
    assert.ok(expected.length > 50);
    for (const engine of ["gpu", "tight", "cpu"]) {
      const { rows, stats } = await page.evaluate(`
        ${engine}.selfJoin(${join}).pairs({ distances: true }).then((it) => ({
          rows: Array.from(it.left, (left, at) => [left, it.right[at], it.distances[at]]),
          stats: it.stats,
        }))`);
      assert.equal(stats.gpuBatches > 0, engine !== "cpu");
      assert.deepEqual(rows, expected);
    }
  });
}

test("every output agrees with the pairs", async () => {
  const pairs = nativeOn("radius points --radius 3");
  const rows = data.points.map(() => []);
  for (const [left, right] of pairs) {
    rows[left].push(right);
    rows[right].push(left);
  }
  const found = await page.evaluate(async () => {
    const join = gpu.selfJoin(items.points, s.Euclidean.within(3));
    const keys = Array.from({ length: 3000 }, (_, id) => `key ${id % 3}`);
    return {
      count: (await join.count()).count,
      counts: [...(await join.counts()).values],
      neighbors: [...(await join.neighbors()).ids],
      groups: [...(await join.groups()).labels],
      representatives: [...(await join.representatives()).labels],
      isCore: [...(await join.dbscan(3)).isCore],
      keyed: (await join.by(keys).count()).count,
      twoSided: (await gpu.join(items.points, items.points, s.Euclidean.within(3)).count()).count,
    };
  });
  const labels = (flag) => nativeOn(`radius points --radius 3 ${flag}`).map((row) => row[1]);
  assert.deepEqual(found, {
    count: pairs.length,
    counts: rows.map((row) => row.length),
    neighbors: rows.flat(),
    groups: labels("--groups"),
    representatives: labels("--representatives"),
    isCore: rows.map((row) => Number(row.length >= 2)),
    keyed: pairs.filter(([left, right]) => left % 3 === right % 3).length,
    twoSided: 2 * pairs.length + rows.length,
  });
});

test("progress rises to 1, and a signal ends a join", async () => {
  const { fractions, reason, lastSeen } = await page.evaluate(async () => {
    const fractions = [];
    await gpu
      .selfJoin(items.points, s.Euclidean.within(3))
      .count({ onProgress: (it) => fractions.push(it) });
    const many = new s.Vectors(Float32Array.from({ length: 64 * 60_000 }, Math.random), 64);
    const stop = new AbortController();
    let lastSeen = 0;
    const onProgress = (fraction) => {
      lastSeen = fraction;
      // A timer fires only if the join gives way to the page.
      setTimeout(() => stop.abort("enough"));
    };
    const join = cpu.selfJoin(many, s.Manhattan.within(12));
    const reason = await join.count({ signal: stop.signal, onProgress }).catch((it) => it);
    return { fractions, reason, lastSeen };
  });
  assert.deepEqual(
    fractions,
    fractions.toSorted((a, b) => a - b),
  );
  assert.equal(fractions.at(-1), 1);
  assert.equal(reason, "enough");
  assert.ok(lastSeen < 0.9);
});

test("bad input and a result past the limit are refused, and the engine goes on", async () => {
  const { kinds, count } = await page.evaluate(async () => {
    const small = await s.Engine.open({ device: "gpu", hostLimit: 2 ** 20 });
    const line = new s.Vectors(Float32Array.from({ length: 40_000 }, Math.random), 1);
    const attempts = [
      () => gpu.selfJoin(new s.Vectors([0, NaN], 1), s.Euclidean.within(1)).pairs(),
      () => gpu.selfJoin(new s.Strings(["a", 3]), s.Levenshtein.within(1)).pairs(),
      () => gpu.selfJoin(items.names, s.Euclidean.within(1)).pairs(),
      () => small.selfJoin(items.points, s.Euclidean.within(40)).pairs(),
      // These pairs would take 6 GB, which is more than WebAssembly can address.
      () => cpu.selfJoin(line, s.Euclidean.within(2)).pairs({ unordered: true }),
    ];
    const kinds = [];
    for (const attempt of attempts) kinds.push(await attempt().catch((it) => it.kind ?? `${it}`));
    const { count } = await small.selfJoin(items.points, s.Euclidean.within(3)).count();
    return { kinds, count };
  });
  const [input, large] = ["InvalidInput", "ResultTooLarge"];
  assert.deepEqual(kinds, [input, input, input, large, large]);
  assert.equal(count, nativeOn("radius points --radius 3").length);
});

test("without WebGPU, the CPU serves", async () => {
  const page = await open((it) => it.addInitScript(() => delete Navigator.prototype.gpu));
  const { count, stats, forced } = await page.evaluate(async () => {
    const engine = await s.Engine.open();
    const forced = await s.Engine.open({ device: "gpu" }).catch((it) => it.kind);
    return { ...(await engine.selfJoin(items.names, s.Levenshtein.within(2)).count()), forced };
  });
  assert.equal(count, nativeOn("strings names --max-distance 2").length);
  assert.deepEqual([stats.device, forced], ["cpu", "NoDevice"]);
});

/** Makes the adapter pose as hardware, and destroys its device at the first dispatch. */
function loseTheDevice() {
  Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value: false });
  const { createComputePipeline } = GPUDevice.prototype;
  GPUDevice.prototype.createComputePipeline = function (...args) {
    this.destroy();
    return createComputePipeline.apply(this, args);
  };
}

test("a lost device finishes on the CPU, and says so", async () => {
  const page = await open((it) => it.addInitScript(loseTheDevice));
  const { found, expected, forced } = await page.evaluate(async () => {
    const many = new s.Vectors(Float32Array.from({ length: 32 * 12_000 }, Math.random), 32);
    const on = async (device) =>
      (await s.Engine.open({ device })).selfJoin(many, s.Manhattan.within(6.5)).count();
    const forced = await on("gpu").catch((it) => it.kind);
    return { found: await on("auto"), expected: await on("cpu"), forced };
  });
  assert.ok(expected.count > 0);
  assert.equal(found.count, expected.count);
  assert.match(found.stats.fallback, /lost|destroyed/i);
  assert.equal(forced, "DeviceFault");
});

test("it runs in a worker", async () => {
  const program = `import { Engine, Levenshtein, Strings } from "${ENTRY}";
    const engine = await Engine.open({ device: "gpu" });
    const words = new Strings(["colour", "color", "cooler"]);
    const { left, right, stats } = await engine.selfJoin(words, Levenshtein.within(1)).pairs();
    postMessage([...left, ...right, stats.gpuBatches > 0]);`;
  writeFileSync(join(scratch, "worker.js"), program);
  const answer = await page.evaluate(
    () =>
      new Promise((resolve, reject) => {
        const worker = new Worker("worker.js", { type: "module" });
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = ({ message }) => reject(new Error(message));
      }),
  );
  assert.deepEqual(answer, [0, 1, true]);
});

test("a program written against the released API has its types, and runs in Node.js", () => {
  copyFileSync("../tests/api/javascript.ts", join(scratch, "program.ts"));
  const flags = ["--strict", "--module", "nodenext", "--target", "es2024"];
  inProject(join(process.cwd(), "node_modules/.bin/tsc"), ...flags, "program.ts");
  assert.equal(inProject("node", "program.js"), "every call gave its result");
});
