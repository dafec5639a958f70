import pytest

from scripts.demo import WALKTHROUGH, prepare, run_cli


@pytest.mark.ours_only
def test_walkthrough_runs_in_the_official_cli(lake):
    prepare(lake.directory)
    script = WALKTHROUGH.read_text().replace("sqlite:catalog.sqlite", lake.target)
    output = run_cli(lake.directory, script, "-csv")
    assert output.split()[-6:] == ["file_count", "1", "rows_now", "842120", "rows_before", "842119"]
