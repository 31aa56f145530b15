/** The page, from a file to its download. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { browse, native, parseCsv } from "./browser.js";

const site = await browse("site");
after(site.close);
const requested = [];
const page = await site.open((it) => it.on("request", (request) => requested.push(request.url())));

const CUSTOMERS = [
  "name;zip",
  "Jonathan Smith;00123",
  "Jonathan Smyth;=1+1",
  '"<b>Ann; Lee</b>";7',
  '"<b>Ann; Leee</b>";-8',
  "Zoë Quint;9",
].join("\r\n");

function choose(contents) {
  const file = { name: "chosen.csv", mimeType: "text/csv", buffer: Buffer.from(contents) };
  return page.setInputFiles("#file", file);
}

async function shown(id, pattern) {
  await page.locator(id).filter({ hasText: pattern, visible: true }).waitFor();
}

async function download() {
  const [file] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  return parseCsv(readFileSync(await file.path(), "utf8"));
}

test("a chosen file gives its matches, as text in the page and in the download", async () => {
  await page.selectOption("#device", "gpu");
  await choose(`\ufeff${CUSTOMERS}`);
  await shown("#status", /^2 matching pairs, in [\d.]+ s on the GPU \(.+\)\.$/);
  assert.equal(await page.locator("#rows b").count(), 0);
  await shown("#rows", "<b>Ann; Lee</b>");
  assert.deepEqual(await download(), [
    ["left", "right", "similarity", "name", "zip", "name_right", "zip_right"],
    ["1", "2", `${26 / 28}`, "Jonathan Smith", "00123", "Jonathan Smyth", "'=1+1"],
    ["3", "4", `${30 / 31}`, "<b>Ann; Lee</b>", "7", "<b>Ann; Leee</b>", "-8"],
  ]);
  await page.fill("#slider", "0.95");
  await shown("#status", /^1 matching pair,/);
});

test("a file that cannot be read gets a message, and the page goes on", async () => {
  await choose(Buffer.from(CUSTOMERS, "latin1"));
  await shown("#problem", /Cannot read chosen.csv: it is not text in UTF-8/);
  await choose("name,zip\nAnn,1\nBob,2,3\nCy,4\n");
  await shown("#problem", /row 2 below the header has 3 cells/);
  await choose(CUSTOMERS);
  await shown("#status", /^2 matching pairs,/);
  await page.selectOption("#measure", "euclidean");
  await shown("#problem", /Row 1 has “Jonathan Smith” under name/);
});

test("the towns give the native build's clusters, on a plot", async () => {
  await page.selectOption("#output", "groups");
  await page.click("#towns");
  await shown("#status", /groups of .* on the GPU/);
  const flags = "--columns latitude,longitude --metric haversine --radius 10 --groups".split(" ");
  const labels = native("radius", "../data/towns.csv", ...flags);
  const sizes = new Map();
  for (const [, label] of labels) sizes.set(label, (sizes.get(label) ?? 0) + 1);
  const found = (await download()).slice(1).map(([row, group]) => [row - 1, group - 1]);
  assert.deepEqual(
    found.sort(([a], [b]) => a - b),
    labels.filter(([, label]) => sizes.get(label) > 1),
  );
  const colours = await page.locator("#plot").evaluate((plot) => {
    const { data } = plot.getContext("2d").getImageData(0, 0, plot.width, plot.height);
    return new Set(new Uint32Array(data.buffer)).size;
  });
  assert.ok(colours > 10);
});

test("a result that is too large gets a message, and the page goes on", async () => {
  await page.selectOption("#device", "cpu");
  await page.selectOption("#output", "pairs");
  await page.selectOption("#measure", "euclidean");
  await page.fill("#threshold", "1000");
  await shown("#problem", /too many matches for the browser's memory/);
  await page.fill("#threshold", "0.01");
  await shown("#status", /matching pairs, .* on the CPU\.$/);
});

test("the self-test passes on the GPU", async () => {
  await page.click("#selftest");
  // SwiftShader compiles a hundred kernels for it, which takes minutes on two busy cores.
  await page.locator("#copy").waitFor({ timeout: 900_000 });
  assert.match(await page.inputValue("#report"), /^passed in /m);
});

test("nothing came from elsewhere", () => {
  assert.ok(requested.length > 0);
  assert.deepEqual(
    requested.filter((url) => !url.replace(/^blob:/, "").startsWith(site.origin)),
    [],
  );
});
