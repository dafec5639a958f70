import re
import sysconfig
from pathlib import Path

from scripts.demo import ROOT
from scripts.new_user import NewUser


def test_the_examples_of_the_python_page_run(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    user = NewUser(Path(sysconfig.get_path("scripts")), tmp_path, {"PYTHONPATH": str(ROOT / "python")})
    output = user.run("python", "-c", "\n".join(blocks))
    assert re.search(r"4950.*eu +47450", output, re.DOTALL)
