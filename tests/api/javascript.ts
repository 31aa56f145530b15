// A program against the whole JavaScript API. Its lines stay as they are in every later release.

import * as simjoin from "simjoin";

function expect(found: unknown, expected: string): void {
  if (`${found}` !== expected) throw new Error(`${found} is not ${expected}`);
}

const options: simjoin.EngineOptions = { device: "cpu", deviceBudget: 2 ** 26, hostLimit: 2 ** 26 };
const engine: simjoin.Engine = await simjoin.Engine.open(options);
const wasm: simjoin.WasmSource | undefined = options.wasm;
const report: Promise<simjoin.SelfTest> = simjoin.selftest({ wasm });
const kind = (it: unknown): simjoin.ErrorKind | false => it instanceof simjoin.SimjoinError && it.kind;
expect(await report.then((it) => [it.passed, it.report], kind), "NoDevice");

const form: simjoin.TextOptions = { stripPunctuation: true, sortTokens: true };
const texts: simjoin.Texts = ["ann lee", "lee, ann", "xyz", null];
const points = new simjoin.Vectors([3, 4, 3, 4, -9, 1], 2);
const tokens = simjoin.Sets.fromOffsets([1, 2, 1, 2, 3], [0, 2, 4, 5]);
const rows = simjoin.SparseVectors.fromCsr([0, 1, 2, 3], [0, 0, 1], [1, 2, 3], 2);
const { Angular, Chebyshev, Cosine, Euclidean, Haversine, InnerProduct, Manhattan } = simjoin;
const { Dice, Hamming, Indel, Jaccard, JaroWinkler, Levenshtein, Osa, Overlap } = simjoin;
const { SetCosine, SparseCosine, Tanimoto } = simjoin;
const spheres = [Haversine.latLon(), Haversine.lonLat(), Angular.decRa(), Angular.raDec()];

// Under each predicate, only the first two items match.
const cases: [simjoin.Items, simjoin.Predicate[]][] = [
  [points, [Euclidean, Manhattan, Chebyshev, Cosine, ...spheres].map((it) => it.within(0.1))],
  [points, [Cosine.atLeast(0.9), InnerProduct.atLeast(1), Euclidean.within(1).periodic([50, 0])]],
  [new simjoin.Strings(texts, form), [Levenshtein, Indel, Osa].map((it) => it.within(1))],
  [new simjoin.Strings(texts, form), [Levenshtein, Indel, Osa, JaroWinkler].map((it) => it.atLeast(1))],
  [new simjoin.Bits(Uint8Array.of(3, 3, 12), 1), [Hamming.within(1), Tanimoto.atLeast(0.5)]],
  [tokens, [Jaccard, Dice, SetCosine, Overlap].map((it) => it.atLeast(1))],
  [simjoin.Sets.words(texts, form), [Jaccard.atLeast(1)]],
  [simjoin.SparseVectors.tfidf(simjoin.Sets.qgrams(texts, 2, form)), [SparseCosine.atLeast(0.9)]],
  [rows, [SparseCosine.atLeast(0.9)]],
];
for (const [items, predicates] of cases) {
  for (const predicate of predicates) {
    const pairs: simjoin.Pairs = await engine.selfJoin(items, predicate).pairs();
    expect([pairs.left, pairs.right], "0,1");
  }
}

const watch: simjoin.Watch = { signal: new AbortController().signal, onProgress: () => {} };
const format: simjoin.Format = { ...watch, distances: true, unordered: true };
const join: simjoin.Join = engine.selfJoin(points, Euclidean.within(1));
const count: simjoin.Count = await join.count(watch);
const counts: simjoin.Counts = await join.counts(watch);
const neighbors: simjoin.Neighbors = await join.neighbors(format);
const groups: simjoin.Groups = await join.groups(watch);
const clusters: simjoin.Clusters = await join.dbscan(2, watch);
expect([count.count, counts.values, (await join.pairs(format)).distances], "1,1,1,0,0");
expect([neighbors.offsets, neighbors.ids, neighbors.distances], "0,1,2,2,1,0,0,0");
expect([groups.labels, groups.count], "0,0,2,2");
expect([clusters.labels, clusters.isCore, clusters.count], "0,0,-1,1,1,0,1");
expect((await join.representatives({ ...watch, order: [1, 0, 2] })).labels, "1,1,2");

const keys: simjoin.Keys = ["a", "b", null];
expect((await join.by(keys).count()).count, "0");
expect((await engine.join(points, points, Euclidean.nearest(1)).by(keys, keys).pairs()).right, "0,1");
expect((await engine.selfJoin(points, Euclidean.within(1).nearest(1)).pairs()).right, "1,0");
expect((await engine.selfJoin(tokens, Jaccard.mostSimilar(1)).pairs()).right, "1,0");

const stats: simjoin.Stats = count.stats;
expect([stats.device, stats.fallback, stats.gpuBatches], "cpu,,0");
expect([stats.algorithm, stats.plan, stats.batches, stats.seconds].includes(""), "false");

console.log("every call gave its result");
