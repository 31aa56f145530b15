/** The measures that the page offers, as its controls show them. */

export interface Threshold {
  name: string;
  usual: number;
  /** The slider's range. Any other value can be typed. */
  least: number;
  most: number;
  step: number;
}

function similarity(usual: number): Threshold {
  return { name: "Least similarity", usual, least: 0.3, most: 1, step: 0.01 };
}

export const MEASURES = {
  indel: { label: "Texts: common characters (Indel)", threshold: similarity(0.9) },
  levenshtein: {
    label: "Texts: edits (Levenshtein)",
    threshold: { name: "Most edits", usual: 1, least: 0, most: 8, step: 1 },
  },
  jaroWinkler: { label: "Names: Jaro-Winkler", threshold: similarity(0.95) },
  jaccard: { label: "Texts: common words (Jaccard)", threshold: similarity(0.7) },
  tfidf: { label: "Texts: rare pieces (TF-IDF)", threshold: similarity(0.8) },
  haversine: {
    label: "Places: latitude and longitude",
    threshold: { name: "Most kilometres", usual: 10, least: 0, most: 100, step: 0.5 },
  },
  euclidean: {
    label: "Numbers: distance (Euclidean)",
    threshold: { name: "Greatest distance", usual: 1, least: 0, most: 10, step: 0.01 },
  },
  cosine: { label: "Numbers: direction (cosine)", threshold: similarity(0.99) },
} satisfies Record<string, { label: string; threshold: Threshold }>;

export type MeasureName = keyof typeof MEASURES;

export function isLatitude(name: string): boolean {
  return /(^|[^a-z])lat(itude)?($|[^a-z])/i.test(name);
}

export function isLongitude(name: string): boolean {
  return /(^|[^a-z])(lon|lng|long|longitude)($|[^a-z])/i.test(name);
}
