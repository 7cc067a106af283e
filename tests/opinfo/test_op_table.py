import pathlib
import runpy

SCRIPT = pathlib.Path(__file__).parents[2] / "scripts" / "op_table.py"


def test_the_table_of_ops_is_current():
    script = runpy.run_path(str(SCRIPT))
    is_current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert is_current, "run python scripts/op_table.py"
