"""Generates the typed functions, their headers, the version script, api.json and man pages."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import declarations, exports, headers, manpages, signatures, table, wrappers
from .table import Row
from .topics import TOPICS

_NOTICE = "/* Generated from lib/ops/operators.tsv and the public headers. Do not edit. */\n"


def generate(rows: Sequence[Row], hand_written: Sequence[str]) -> dict[str, str]:
    """The text of each file, by its path in the output folder."""
    unknown = {row.topic for row in rows} - {topic.name for topic in TOPICS}
    if unknown:
        raise ValueError(f"unknown topics: {', '.join(sorted(unknown))}")
    files = {
        "include/torchc/ops.h": headers.umbrella_header(),
        "schemas.c": signatures.source(rows),
    }
    for topic in TOPICS:
        members = sorted((row for row in rows if row.topic == topic.name), key=lambda r: r.name)
        files[f"include/torchc/ops/{topic.name}.h"] = headers.topic_header(topic, members)
        files[f"ops/{topic.name}.c"] = wrappers.source(topic.name, members)

    public = [*hand_written, *(text for path, text in files.items() if path.endswith(".h"))]
    marked = {path: _NOTICE + text for path, text in files.items()}
    return {**marked, **describe(public, rows, manpages.Library("torchc.h", "torchc"))}


def describe(
    public: Sequence[str], rows: Sequence[Row], library: manpages.Library
) -> dict[str, str]:
    """The files that follow from the text of a library's headers."""
    interface = declarations.read(public)
    pages = manpages.pages(interface, rows, library)
    has_lite = any(function.lite for function in interface.functions)
    lite = {"libtorchc-lite.map": _NOTICE + exports.lite_version_script(interface)}
    return {
        **(lite if has_lite else {}),
        f"lib{library.package}.map": _NOTICE + exports.version_script(interface.functions),
        "api.json": exports.api_json(interface, rows),
        "facts.txt": exports.frozen_facts(interface),
        **{f"man3/{name}.3": text for name, text in pages.items()},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write to")
    parser.add_argument("headers", type=Path, nargs="+", help="the hand-written public headers")
    parser.add_argument("--mpi", type=Path, required=True, help="the header of libtorchc-mpi")
    options = parser.parse_args()
    try:
        files = generate(table.read(), [path.read_text("utf-8") for path in options.headers])
        library = manpages.Library(options.mpi.name, "torchc-mpi")
        for name, text in describe([options.mpi.read_text("utf-8")], [], library).items():
            files[f"mpi/{name}"] = text
    except ValueError as error:
        print(f"opgen: {error}", file=sys.stderr)
        return 1
    # The whole folder is installed, so a renamed function's page must go.
    for path in options.output.glob("**/man3/*"):
        if path.relative_to(options.output).as_posix() not in files:
            path.unlink()
    for name, text in files.items():
        path = options.output / name
        # An untouched file is not compiled again.
        if not path.exists() or path.read_text("utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
