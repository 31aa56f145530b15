"""Gives each WGSL file of a folder to Tint, the compiler in Chromium, and fails on any complaint.

Tint refuses a barrier in control flow that may diverge, which naga accepts.
scripts/test-tint runs this on every portable variant.
"""

import json
import os
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

PATIENCE_SECONDS = 1200

# It posts back a list of complaints for each shader, or else one error.
PAGE = """<script type="module">
let answer = [];
try {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  for (const code of await (await fetch("/shaders")).json()) {
    const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
    answer.push(messages.map((it) => `${it.type} at line ${it.lineNum}: ${it.message}`));
  }
} catch (error) {
  answer = String(error);
}
fetch("/", { method: "POST", body: JSON.stringify(answer) });
</script>"""

# A device that has been lost complains of nothing, so this shader comes last and has to fail.
DIVERGENT = """@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) lane: u32) { if lane == 0u { workgroupBarrier(); } }"""

FLAGS = [
    "--headless",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    # The page needs no network but the loopback.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def complaints_about(shaders: list[str]) -> list[list[str]]:
    answers: Queue[list[list[str]] | str] = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write((json.dumps(shaders) if self.path == "/shaders" else PAGE).encode())

        def do_POST(self) -> None:
            answers.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    # Chromium refuses to start as root with its sandbox on.
    flags = [*FLAGS, "--no-sandbox"] if os.geteuid() == 0 else FLAGS
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        page = f"http://127.0.0.1:{server.server_port}/"
        command = ["chromium", *flags, f"--user-data-dir={profile}", page]
        browser = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        Thread(target=lambda: answers.put(f"it ended with {browser.wait()}"), daemon=True).start()
        try:
            answer = answers.get(timeout=PATIENCE_SECONDS)
        except Empty:
            answer = f"no answer in {PATIENCE_SECONDS} s"
        finally:
            browser.terminate()
            browser.wait()
    if isinstance(answer, str):
        sys.exit(f"Chromium failed: {answer}")
    return answer


def main() -> None:
    shaders = [path.read_text() for path in sorted(Path(sys.argv[1]).iterdir())]
    *complaints, of_divergent = complaints_about([*shaders, DIVERGENT])
    if not shaders or "uniform control flow" not in str(of_divergent):
        sys.exit("Tint has checked nothing.")
    for shader, lines in zip(shaders, complaints, strict=True):
        if lines:
            print(shader.partition("\n")[0], *lines, sep="\n  ")
    failures = sum(map(bool, complaints))
    print(f"Tint: {failures} of {len(shaders)} variants failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
