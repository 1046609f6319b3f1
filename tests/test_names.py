"""One meaning for a name."""

import ast
from collections import defaultdict

from support.workspace import REPO

# These names are fixed from outside, or by a protocol that each module of a package follows.
INTERFACES = ("/cli/", "/evidence/macros/", "/collect/api.py", "/formats/", "/starter/")


def repeated_names(kind, paths):
    places = defaultdict(set)
    for path in paths:
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, kind) and not node.name.startswith("_"):
                places[node.name].add(path.relative_to(REPO).as_posix())
    assert len(places) > 100
    return {name: paths for name, paths in places.items() if len(paths) > 1}


def modules():
    return [*REPO.glob("pipeline/**/*.py"), *REPO.glob("macros/**/*.py")]


def test_no_two_public_classes_share_a_name():
    assert repeated_names(ast.ClassDef, modules()) == {}


def test_no_two_public_functions_share_a_name():
    paths = [path for path in modules() if not any(part in path.as_posix() for part in INTERFACES)]
    assert repeated_names(ast.FunctionDef, paths).keys() == {"documents"}  # of each reader of write-ups
