import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_files_that_the_design_names_exist():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", (ROOT / "docs/design.md").read_text(encoding="utf-8"))
    assert named and [name for name in named if not (ROOT / "src/cleanplate" / name).exists()] == []


def test_a_stage_imports_only_those_above_it():
    order = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/design.md").read_text(encoding="utf-8"), re.M)
    source = ROOT / "src/cleanplate"
    assert set(order) == {path.parent.name for path in source.glob("*/__init__.py")}
    for place, stage in enumerate(order):
        for path in (source / stage).rglob("*.py"):
            imported = re.findall(
                r"^\s*(?:from|import) cleanplate\.(\w+)", path.read_text(encoding="utf-8"), re.M
            )
            assert not set(imported) & set(order[place + 1 :]), path
