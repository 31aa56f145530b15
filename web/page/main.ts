/** The page's controls. Every cell and name is shown as text, and never as markup. */

import { proxy, wrap } from "comlink";
import { isLatitude, isLongitude, MEASURES, type MeasureName } from "./measures.js";
import type { Calls, Outcome, Settings } from "./messages.js";
import { plot } from "./plot.js";

function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page lacks #${id}`);
}

const page = {
  settings: element("settings", HTMLFormElement),
  file: element("file", HTMLInputElement),
  towns: element("towns", HTMLButtonElement),
  tableName: element("table-name", HTMLElement),
  columns: element("columns", HTMLElement),
  measure: element("measure", HTMLSelectElement),
  thresholdName: element("threshold-name", HTMLElement),
  threshold: element("threshold", HTMLInputElement),
  slider: element("slider", HTMLInputElement),
  output: element("output", HTMLSelectElement),
  device: element("device", HTMLSelectElement),
  selftest: element("selftest", HTMLButtonElement),
  report: element("report", HTMLTextAreaElement),
  copy: element("copy", HTMLButtonElement),
  problem: element("problem", HTMLElement),
  status: element("status", HTMLElement),
  progress: element("progress", HTMLProgressElement),
  result: element("result", HTMLElement),
  download: element("download", HTMLButtonElement),
  plot: element("plot", HTMLCanvasElement),
  rows: element("rows", HTMLTableElement),
};

/** A slider that is still moving starts no join. */
const SETTLING_MILLISECONDS = 80;

const worker = wrap<Calls>(new Worker(new URL("worker.js", import.meta.url), { type: "module" }));
/** The number of the latest change to the settings. Only its join is shown. */
let latest = 0;

function withText<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  text: string,
): HTMLElementTagNameMap[K] {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function messageOf(cause: unknown): string {
  return cause instanceof Error ? cause.message : String(cause);
}

function showProblem(text: string): void {
  page.problem.textContent = text;
  page.problem.hidden = text === "";
}

function showThreshold(): void {
  const { name, usual, least, most, step } = MEASURES[page.measure.value as MeasureName].threshold;
  page.thresholdName.textContent = name;
  Object.assign(page.slider, { min: least, max: most, step, value: usual });
  page.threshold.valueAsNumber = usual;
}

/** A table with a latitude and a longitude starts as places, and any other by its first column. */
function showColumns(names: string[]): void {
  const place = [names.findIndex(isLatitude), names.findIndex(isLongitude)];
  const picked = place.includes(-1) ? [0] : place;
  const labels = names.map((name, column) => {
    const label = withText("label", ` ${name}`);
    label.prepend(
      Object.assign(document.createElement("input"), {
        type: "checkbox",
        checked: picked.includes(column),
      }),
    );
    return label;
  });
  page.columns.replaceChildren(...labels);
  page.measure.value = picked === place ? "haversine" : "indel";
  showThreshold();
}

async function gpuName(): Promise<string> {
  const { gpu } = navigator as {
    gpu?: { requestAdapter(): Promise<{ info: Record<string, string> } | null> };
  };
  const info = (await gpu?.requestAdapter())?.info;
  return (
    [info?.vendor, info?.description || info?.architecture].filter(Boolean).join(" ") || "unnamed"
  );
}

function showOutcome(outcome: Outcome, gpu: string): void {
  const { summary, device, fallback, seconds, names, firstRows, rowCount, places } = outcome;
  const where = device === "cpu" || fallback ? "the CPU" : `the GPU (${gpu})`;
  const why = fallback ? ` It finished there because ${fallback}.` : "";
  page.status.textContent = `${summary}, in ${seconds.toFixed(2)} s on ${where}.${why}`;
  const line = (tag: "th" | "td", cells: string[]): HTMLElement => {
    const row = document.createElement("tr");
    row.append(...cells.map((cell) => withText(tag, cell)));
    return row;
  };
  const caption =
    rowCount > firstRows.length ? `The first ${firstRows.length} rows; the download has all.` : "";
  page.rows.replaceChildren(
    withText("caption", caption),
    line("th", names),
    ...firstRows.map((row) => line("td", row)),
  );
  page.plot.hidden = !places;
  if (places) plot(page.plot, places);
}

function settings(): Settings {
  const boxes = Array.from(page.columns.querySelectorAll("input"));
  if (Number.isNaN(page.threshold.valueAsNumber)) throw new Error("The threshold is no number.");
  return {
    columns: boxes.flatMap((box, column) => (box.checked ? [column] : [])),
    measure: page.measure.value as MeasureName,
    threshold: page.threshold.valueAsNumber,
    output: page.output.value as Settings["output"],
    device: page.device.value as Settings["device"],
  };
}

async function join(): Promise<void> {
  if (page.columns.childElementCount === 0) return;
  const own = ++latest;
  showProblem("");
  page.status.textContent = "Joining…";
  page.progress.removeAttribute("value");
  [page.progress.hidden, page.download.disabled] = [false, true];
  await new Promise((resolve) => setTimeout(resolve, SETTLING_MILLISECONDS));
  if (own !== latest) return;
  const onProgress = (fraction: number): void => {
    if (own === latest) page.progress.value = fraction;
  };
  try {
    const outcome = await worker.join(settings(), proxy(onProgress));
    const gpu = outcome.device === "cpu" ? "" : await gpuName();
    if (own !== latest) return;
    showOutcome(outcome, gpu);
    [page.result.hidden, page.download.disabled] = [false, false];
  } catch (cause) {
    if (own !== latest) return;
    showProblem(messageOf(cause));
    [page.result.hidden, page.status.textContent] = [true, ""];
  }
  page.progress.hidden = true;
}

async function open(name: string, file: Blob | Promise<Blob>): Promise<void> {
  try {
    const { names, rowCount } = await worker.read(await file);
    page.tableName.textContent = `${name}: ${rowCount.toLocaleString("en")} rows`;
    showColumns(names);
  } catch (cause) {
    return showProblem(`Cannot read ${name}: ${messageOf(cause)}`);
  }
  await join();
}

async function openFirst(files: FileList | null | undefined): Promise<void> {
  const file = files?.[0];
  if (file) await open(file.name, file);
  // Otherwise the same file, once it is mended, could not be chosen again.
  page.file.value = "";
}

async function download(): Promise<void> {
  try {
    const href = URL.createObjectURL(await worker.csv());
    Object.assign(document.createElement("a"), { href, download: "matches.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (cause) {
    showProblem(`Cannot write the file: ${messageOf(cause)}`);
  }
}

async function selftest(): Promise<void> {
  [page.report.value, page.report.hidden, page.selftest.disabled] = ["Testing…", false, true];
  const report = await worker.selftest().then((it) => it.report, messageOf);
  page.report.value = `${navigator.userAgent}\nGPU: ${await gpuName()}\n${report}`;
  [page.copy.hidden, page.selftest.disabled] = [false, false];
}

page.measure.append(
  ...Object.entries(MEASURES).map(([name, { label }]) => new Option(label, name)),
);
showThreshold();

page.settings.addEventListener("submit", (event) => event.preventDefault());
page.settings.addEventListener("input", ({ target }) => {
  if (target === page.file) return;
  if (target === page.measure) showThreshold();
  if (target === page.slider) page.threshold.value = page.slider.value;
  if (target === page.threshold) page.slider.value = page.threshold.value;
  void join();
});
page.file.addEventListener("change", () => openFirst(page.file.files));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  void openFirst(event.dataTransfer?.files);
});
page.towns.addEventListener("click", () =>
  open(
    "towns.csv",
    fetch("towns.csv").then((it) => it.blob()),
  ),
);
page.download.addEventListener("click", download);
page.selftest.addEventListener("click", selftest);
page.copy.addEventListener("click", () => {
  page.report.select();
  void navigator.clipboard.writeText(page.report.value);
});
