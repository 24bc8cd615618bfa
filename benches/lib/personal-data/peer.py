"""Runs piicatcher's two detectors on the columns that stdin gives as JSON, and prints those that it marks."""

import json
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

# Its catalogue needs a driver for every database that it supports, and the detectors use none of that.
for module in ["dbcat", "dbcat.catalog", "dbcat.catalog.models", "piicatcher.generators"]:
    sys.modules[module] = MagicMock()
sys.modules["dbcat.catalog.pii_types"] = SimpleNamespace(
    PiiType=type("PiiType", (), {"__init_subclass__": lambda *_, **__: None})
)
from piicatcher.scanner import ColumnNameRegexDetector, DatumRegexDetector

by_name, by_value = ColumnNameRegexDetector(), DatumRegexDetector()
marked = [
    column["label"]
    for column in json.load(sys.stdin)
    if by_name.detect(SimpleNamespace(name=column["name"]))
    or any(by_value.detect(None, value) for value in column["values"])
]
json.dump(marked, sys.stdout)
