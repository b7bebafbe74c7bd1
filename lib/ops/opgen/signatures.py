"""Writes the schemas that the engine binds a program's nodes to where there is no libtorch."""

from __future__ import annotations

import json
from collections.abc import Sequence

from . import table
from .table import Row

PRIVATE = table.PATH.parent.parent / "eager" / "private_schemas.txt"


def source(rows: Sequence[Row]) -> str:
    """The latest revision of each overload. No exported program has an `out` argument."""
    latest = {row.schema.key: row.schema.text for row in rows if not row.schema.is_out}
    private = [line for line in PRIVATE.read_text("utf-8").splitlines() if not line.startswith("#")]
    texts = sorted(text.removeprefix("aten::") for text in [*latest.values(), *private])
    return (
        '#include "eager/schemas.h"\n\nconst char *const operator_schemas[] = {\n'
        + "".join(f"    {json.dumps(text)},\n" for text in texts)
        + f"}};\nconst size_t operator_schema_count = {len(texts)};\n"
        + f'_Static_assert({len(texts)} <= MOST_SCHEMAS, "each needs a place to be kept");\n'
    )
