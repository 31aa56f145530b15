/** Loads the WebAssembly module, once for each page or worker. */

import initialize, { type InitInput } from "../wasm/simjoin.js";

/** The file `simjoin/simjoin.wasm`: its address, its bytes, or the compiled module. */
export type WasmSource = InitInput;

/** What this needs of Node.js, whose `fetch` reads no files. */
interface NodeProcess {
  getBuiltinModule?(name: "node:fs"): { readFileSync(file: URL): BufferSource };
}

let loading: Promise<unknown> | undefined;

function ownFile(): InitInput {
  const file = new URL("../wasm/simjoin_bg.wasm", import.meta.url);
  const { process } = globalThis as { process?: NodeProcess };
  const files = file.protocol === "file:" ? process?.getBuiltinModule?.("node:fs") : undefined;
  return files?.readFileSync(file) ?? file;
}

export async function load(source: WasmSource | undefined): Promise<void> {
  loading ??= initialize({ module_or_path: source ?? ownFile() }).catch((cause: unknown) => {
    loading = undefined;
    throw cause;
  });
  await loading;
}
