#!/usr/bin/python3
"""validate.py SCHEMA FILE...: each JSON file, or each line of a JSON Lines file, meets the schema."""
import json
import sys
from pathlib import Path

import jsonschema

validator = jsonschema.Draft202012Validator(json.loads(Path(sys.argv[1]).read_text()))
for path in map(Path, sys.argv[2:]):
    text = path.read_text()
    for document in text.splitlines() if path.suffix == ".jsonl" else [text]:
        validator.validate(json.loads(document))
