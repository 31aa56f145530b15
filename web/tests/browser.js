/** Headless Chromium on a folder, and the command line that its results are compared with. */

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { context } from "esbuild";
import Papa from "papaparse";
import { chromium } from "playwright-core";

const WEBGPU = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"];
/** The pages need no network but the loopback. */
const OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"];

export const scratch = mkdtempSync(join(tmpdir(), "simjoin-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export async function browse(folder) {
  const server = await context({});
  const { port } = await server.serve({ servedir: folder, host: "127.0.0.1", port: 0 });
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: [...WEBGPU, ...OFFLINE] });
  const origin = `http://127.0.0.1:${port}/`;
  return {
    origin,
    /** `prepare` gets the page before it loads. */
    async open(prepare) {
      const page = await browser.newPage();
      page.setDefaultTimeout(300_000);
      await prepare?.(page);
      await page.goto(origin);
      return page;
    },
    close: () => Promise.all([browser.close(), server.dispose()]),
  };
}

export function parseCsv(text) {
  return Papa.parse(text, { skipEmptyLines: true }).data;
}

/** The rows of numbers that the native build prints on its CPU engine. */
export function native(...args) {
  const options = { encoding: "utf8", maxBuffer: 2 ** 28 };
  const text = execFileSync(process.env.SIMJOIN_PROGRAM, [...args, "--device", "cpu"], options);
  return parseCsv(text)
    .slice(1)
    .map((row) => row.map(Number));
}
