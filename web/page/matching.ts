/** Runs the join that the settings ask for, and makes a sheet of its result. */

import * as simjoin from "../dist/index.js";
import { isLatitude, isLongitude } from "./measures.js";
import type { Places, Settings } from "./messages.js";
import { numbersOf, type Sheet, type Table, textsOf } from "./table.js";

export interface Matches {
  summary: string;
  sheet: Sheet;
  stats: simjoin.Stats;
  places: Places | undefined;
}

interface Comparison {
  items: simjoin.Items;
  predicate: simjoin.Predicate;
  degrees?: Float64Array;
}

function latitudeFirst({ names }: Table, columns: number[]): number[] {
  const [first, second] = columns.map((column) => names[column] ?? "");
  if (first === undefined || second === undefined || columns.length > 2) {
    throw new Error("Pick two columns: the latitude and the longitude, in degrees.");
  }
  if (isLatitude(first) || isLongitude(second)) return columns;
  if (isLatitude(second) || isLongitude(first)) return columns.toReversed();
  throw new Error(`Which of ${first} and ${second} is the latitude? Call it “lat” in the file.`);
}

function comparison(table: Table, { columns, measure, threshold }: Settings): Comparison {
  if (columns.length === 0) throw new Error("Pick the columns to compare.");
  const texts = (): simjoin.Texts => textsOf(table, columns);
  const vectors = (): simjoin.Items =>
    new simjoin.Vectors(numbersOf(table, columns), columns.length);
  const pieces = { stripPunctuation: true };
  switch (measure) {
    case "indel":
      return { items: new simjoin.Strings(texts()), predicate: simjoin.Indel.atLeast(threshold) };
    case "levenshtein":
      return {
        items: new simjoin.Strings(texts()),
        predicate: simjoin.Levenshtein.within(threshold),
      };
    case "jaroWinkler":
      return {
        items: new simjoin.Strings(texts()),
        predicate: simjoin.JaroWinkler.atLeast(threshold),
      };
    case "jaccard":
      return {
        items: simjoin.Sets.words(texts(), pieces),
        predicate: simjoin.Jaccard.atLeast(threshold),
      };
    case "tfidf": {
      const items = simjoin.SparseVectors.tfidf(simjoin.Sets.qgrams(texts(), 3, pieces));
      return { items, predicate: simjoin.SparseCosine.atLeast(threshold) };
    }
    case "euclidean":
      return { items: vectors(), predicate: simjoin.Euclidean.within(threshold) };
    case "cosine":
      return { items: vectors(), predicate: simjoin.Cosine.atLeast(threshold) };
    case "haversine": {
      const degrees = numbersOf(table, latitudeFirst(table, columns));
      return {
        items: new simjoin.Vectors(degrees, 2),
        predicate: simjoin.Haversine.latLon().within(threshold),
        degrees,
      };
    }
  }
}

function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** A sheet and a summary, and each row's colour on a plot. Rows are numbered from 1. */
interface Shown {
  summary: string;
  sheet: Sheet;
  stats: simjoin.Stats;
  colours: Int32Array;
}

function ofPairs({ names, rows }: Table, pairs: simjoin.Pairs, valueName: string): Shown {
  const { left, right, distances, stats } = pairs;
  const colours = new Int32Array(rows.length).fill(-1);
  for (const side of [left, right]) for (const id of side) colours[id] = 0;
  const row = (at: number): string[] => {
    const ids = [left[at] ?? 0, right[at] ?? 0];
    return [
      ...ids.map((id) => `${id + 1}`),
      `${distances?.[at]}`,
      ...ids.flatMap((id) => rows[id] ?? []),
    ];
  };
  const all = ["left", "right", valueName, ...names, ...names.map((name) => `${name}_right`)];
  return {
    summary: counted(left.length, "matching pair"),
    sheet: { names: all, length: left.length, row },
    stats,
    colours,
  };
}

/** Leaves out the rows that are alone, and lists the largest group first. */
function ofGroups(
  { names, rows }: Table,
  { labels, stats }: simjoin.Groups,
  labelName: string,
): Shown {
  const sizes = new Uint32Array(labels.length);
  for (const label of labels) sizes[label] = (sizes[label] ?? 0) + 1;
  const labelOf = (id: number): number => labels[id] ?? id;
  const sizeOf = (id: number): number => sizes[labelOf(id)] ?? 1;
  const ids = Array.from(labels.keys()).filter((id) => sizeOf(id) > 1);
  ids.sort((a, b) => sizeOf(b) - sizeOf(a) || labelOf(a) - labelOf(b) || a - b);
  const row = (at: number): string[] => {
    const id = ids[at] ?? 0;
    return [`${id + 1}`, `${labelOf(id) + 1}`, `${sizeOf(id)}`, ...(rows[id] ?? [])];
  };
  return {
    summary: `${counted(sizes.filter((size) => size > 1).length, "group")} of ${counted(ids.length, "row")}`,
    sheet: { names: ["row", labelName, "size", ...names], length: ids.length, row },
    stats,
    colours: Int32Array.from(labels, (label, id) => (sizeOf(id) > 1 ? label : -1)),
  };
}

export async function findMatches(
  engine: simjoin.Engine,
  table: Table,
  settings: Settings,
  watch: simjoin.Watch,
): Promise<Matches> {
  const { items, predicate, degrees } = comparison(table, settings);
  const join = engine.selfJoin(items, predicate);
  const outputs = {
    pairs: async (): Promise<Shown> =>
      ofPairs(
        table,
        await join.pairs({ ...watch, distances: true }),
        predicate.isSimilarity ? "similarity" : "distance",
      ),
    groups: async (): Promise<Shown> => ofGroups(table, await join.groups(watch), "group"),
    representatives: async (): Promise<Shown> =>
      ofGroups(table, await join.representatives(watch), "representative"),
  };
  const { colours, ...shown } = await outputs[settings.output]();
  return { ...shown, places: degrees && { degrees, colours } };
}
