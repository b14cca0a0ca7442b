"""Whoever reads only the end of a test run finds what failed there."""

import subprocess

import pytest

from harness import ROOT

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize("parts, code, end", [
    ("true :", 0, "ran true\nran :\n"),
    ("false true", 1, "ran true\n== false failed\nran false\n")])
def test_a_part_that_fails_is_printed_last(parts, code, end, tmp_path):
    done = subprocess.run([ROOT / "scripts/run-parts", tmp_path, parts,
                           "sh", "-c", "echo ran $0 >&2; $0"], capture_output=True, text=True)
    assert done.returncode == code and done.stdout.endswith(end)
