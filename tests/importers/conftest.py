import json
import shlex

import pytest


class Importer:
    def __init__(self, workspace):
        self.workspace = workspace

    def save(self, name, data):
        """A list goes into a .jsonl file a line an item; other objects are written as indented JSON."""
        if not isinstance(data, str | bytes):
            lines = name.endswith(".jsonl")
            data = "".join(json.dumps(each) + "\n" for each in data) if lines else json.dumps(data, indent=1)
        return self.workspace.write(name, data if isinstance(data, bytes) else data.encode())

    def __call__(self, name, data, *options, study="s"):
        """The study's trials after the import. What it printed is in `said`."""
        self.said = self.workspace.ok("import", self.save(name, data), "--study", study, *options).out
        return self.workspace.load(study)

    def refused(self, name, data, *options):
        """The message, once it is known that the study is as it was."""
        path, before = self.save(name, data), self.stored()
        result = self.workspace.cli("import", path, "--study", "s", *options)
        assert result.code == 2, result.text
        assert self.stored() == before
        return result.err

    def stored(self):
        records = self.workspace.root / "records"
        return {path: path.is_file() and path.read_bytes() for path in records.rglob("*")}


@pytest.fixture
def imported(workspace):
    return Importer(workspace)


@pytest.fixture
def first_offer(workspace, imported):
    """The trials that a refusal's first command stores."""

    def run(name, data):
        result = workspace.cli("import", imported.save(name, data), "--study", "s")
        assert result.code == 2, result.text
        for _ in range(2):  # a file that is damaged may be in doubt too
            if result.code:
                command = next(line for line in result.err.splitlines() if line.startswith("onrecord import"))
                result = workspace.cli(*shlex.split(command)[1:])
        assert result.code == 0, result.text
        imported.said = result.out
        return workspace.load("s")

    return run
