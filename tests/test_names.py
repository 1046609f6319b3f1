"""One meaning for a name."""

import ast
from collections import defaultdict

from support.workspace import REPO


def test_no_two_public_classes_share_a_name():
    places = defaultdict(list)
    for path in [*REPO.glob("pipeline/**/*.py"), *REPO.glob("macros/**/*.py")]:
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(path.relative_to(REPO).as_posix())
    assert len(places) > 100
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
