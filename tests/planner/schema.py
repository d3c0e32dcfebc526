"""Usage: schema.py CHECK_SPEC SPECS_FOLDER. Holds the JSON Schema against the spec reader."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import yaml

CHECK_SPEC, SPECS = sys.argv[1], Path(sys.argv[2])
SCHEMA = json.loads((SPECS / "job.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
DEFINITIONS = SCHEMA["definitions"]
LU = {"job": "lu", "inputs": {"A": "a", "B": "b"}}
QR = LU | {"job": "qr"}
MODEL = {"job": "multilogreg", "inputs": {"X": "x"}}
CSR = {"indptr": "p", "indices": "i", "values": "v"}
TAKERS = {"classes": "classes", "density": "classes", "offsets": "diagonals"}
TAKERS |= {"grid": "poisson", "permute": "poisson"}


def with_file(keys):
    is_csr = keys.keys() & CSR.keys() or keys.get("format") == "csr"
    return QR | {"inputs": {"A": (CSR if is_csr else {"path": "a"}) | keys}}


def with_generator(keys):
    return LU | {"inputs": {"A": {"generate": TAKERS.get(min(keys), "random")} | keys}}


# For each mapping of the schema, a spec that has the given keys there.
PLACES = {
    "model_inputs": lambda keys: MODEL | {"inputs": MODEL["inputs"] | keys},
    "factor_inputs": lambda keys: QR | {"inputs": LU["inputs"] | keys},
    "model_params": lambda keys: MODEL | {"params": keys},
    "factor_params": lambda keys: QR | {"params": keys},
    "model_output": lambda keys: MODEL | {"output": keys},
    "factor_output": lambda keys: QR | {"output": keys},
    "resources": lambda keys: LU | {"resources": keys},
    "reserve": lambda keys: LU | {"resources": {"reserve": keys}},
    "file": with_file,
    "generated": with_generator,
    "root": lambda keys: (MODEL if keys.get("job") == "multilogreg" else LU) | keys,
}


def properties(place):
    found = (SCHEMA if place == "root" else DEFINITIONS[place])["properties"]
    return {
        key: DEFINITIONS[rule["$ref"].split("/")[-1]] if "$ref" in rule else rule
        for key, rule in found.items()
    }


def verdict(spec):
    text = json.dumps(spec)
    return subprocess.check_output([CHECK_SPEC, "/dev/stdin"], input=text, text=True).strip()


def expected_names(spec):
    listed = re.search(r"\(expected (.*)\)", verdict(spec))
    return set(re.split(", | or ", listed[1])) if listed else set()


def samples(rule):
    """Values on both sides of each of the rule's bounds."""
    if rule is DEFINITIONS["size"]:
        return ["2G", "1.5 GiB", "2gb", 512, -1, "lots"]
    if "enum" in rule:
        return [*rule["enum"], "qqqqq"]
    if rule.get("type") in ("integer", "number"):
        bounds = [rule[key] for key in ("minimum", "exclusiveMinimum", "maximum") if key in rule]
        return [bound + step for bound in bounds for step in (-1, 0, 1)] + [0.5, "many"]
    if rule.get("type") == "boolean":
        return [True, False, "maybe"]
    if rule.get("type") == "string":
        return [*rule.get("examples", ["text"]), ["a", "list"]]
    return [[["nested"]]]


def check_agreement(spec):
    said = verdict(spec)
    assert VALIDATOR.is_valid(spec) == (said == "ok"), f"{spec}: the reader says: {said}"


def check_place(place, spec_with):
    rules = properties(place)
    # The reader lists one set of keys for files and generators.
    is_input = place in ("file", "generated")
    known = properties("file") | properties("generated") if is_input else rules
    differing = expected_names(spec_with({"qqqqq": 1})) ^ known.keys()
    assert not differing, f"{place}: the schema and the reader differ on {differing}"
    for key, rule in rules.items():
        for value in samples(rule):
            check_agreement(spec_with({key: value}))
        if "enum" in rule:
            missing = expected_names(spec_with({key: "qqqqq"})) - {
                json.dumps(name).strip('"') for name in rule["enum"]
            }
            assert not missing, f"{place}.{key}: the schema lacks {missing}"


jsonschema.Draft7Validator.check_schema(SCHEMA)
for name, builder in PLACES.items():
    check_place(name, builder)
for inputs in ({}, {"B": "b"}, {"factors": "f"}, {"factors": "f", "B": "b"}, {"A": {"rows": 1}}):
    check_agreement({"job": "qr", "inputs": inputs})
for keys in {"params": {"icpt": 1}}, {"output": {"fitted": True}}, {"inputs": {"A": "a", "W": "w"}}:
    check_agreement(LU | keys)
examples = list(SPECS.glob("*.yaml"))
assert examples
for path in examples:
    VALIDATOR.validate(yaml.safe_load(path.read_text()))
