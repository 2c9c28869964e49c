"""Sparing DVC the YAML on which it spends most of its own time. test_installed.py runs it plain."""

import json
from copy import deepcopy
from functools import cache


def spare_dvc_yaml(patch):
    """DVC parses params.yaml again for each stage, and rewrites dvc.lock after each.

    Here the first is remembered, and the second is JSON, which is also YAML. `patch` is `setattr`
    or a monkeypatch's.
    """
    from dvc import dvcfile
    from dvc.utils import serialize, strictyaml

    parse_once = cache(serialize.parse_yaml)

    def parse(text, path, typ="safe"):
        return json.loads(text) if text.startswith("{") else deepcopy(parse_once(text, path, typ))

    def modify(path, fs):
        editor = serialize.modify_json if path.endswith(".lock") else serialize.modify_yaml
        return editor(path, fs)

    patch(serialize._yaml, "parse_yaml", parse)
    patch(strictyaml, "parse_yaml", parse)
    patch(dvcfile, "modify_yaml", modify)
