"""Builds the lookup page as one file."""

import argparse
import base64
import hashlib
import json
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


def compile_library(cargo_options: list[str]) -> bytes:
    command = ["cargo", "build", "--locked", "--profile", "web", "--target", "wasm32-unknown-unknown"]
    command += ["--message-format", "json-render-diagnostics", *cargo_options]
    messages = subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    files = [name for message in map(json.loads, messages) for name in message.get("filenames", [])]
    return Path(next(name for name in files if name.endswith(".wasm"))).read_bytes()


def policy_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to cargo.")
    parser.add_argument("output", type=Path, help="the HTML file to write")
    options, cargo_options = parser.parse_known_args()
    page, style, script = ((HERE / name).read_text("utf-8") for name in ["page.html", "style.css", "script.js"])
    parts = {
        "POLICY": f"style-src {policy_source(style)}; script-src {policy_source(script)} 'wasm-unsafe-eval'",
        "STYLE": style,
        "SCRIPT": script,
        "LIBRARY": base64.b64encode(compile_library(cargo_options)).decode(),
    }
    for mark, content in parts.items():
        page = page.replace(f"/*{mark}*/", content)
    options.output.write_text(page, "utf-8", newline="\n")


if __name__ == "__main__":
    main()
