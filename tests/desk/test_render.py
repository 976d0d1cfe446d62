import shutil
import subprocess
import sys

from tests.processes import ROOT

COMPILE = "from services.desk.render import compile_templates; compile_templates()"


def test_templates_are_compiled_and_stray_files_among_them_are_not(tmp_path):
    shutil.copytree(ROOT / "services", tmp_path / "services")
    templates = tmp_path / "services" / "desk" / "templates"
    for stray in (".DS_Store", "._today.html", "today.html.swp"):
        (templates / stray).write_bytes(b"\xff\xfe")
    (templates / "zz_last.html").write_text("{% reached %}")

    done = subprocess.run(
        [sys.executable, "-c", COMPILE], cwd=tmp_path, capture_output=True, text=True, check=False
    )

    assert "unknown tag 'reached'" in done.stderr  # So no earlier file stopped it.
