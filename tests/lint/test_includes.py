"""The check on the order of includes, which `make lint` runs, finds what it should."""

import shutil
import subprocess
import sys

import pytest

from harness import ROOT

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize("path, header, fault", [
    ("gateway/api/openapi/a.c", "gateway/pipeline/verifiers/b.h", None),
    ("approvals/audit/verify/a.c", "approvals/model/b.h", None),
    ("gateway/tools/a.c", "gateway/pipeline/b.h", "is not below tools"),
    ("gateway/http/a.c", "gateway/pipeline/b.h", "is not below http"),
    ("gateway/api/a.c", "gateway/gateway.h", "is not below api"),
    ("approvals/audit/verify/a.c", "approvals/store/b.h", "is not below audit/verify"),
    ("sandbox/jail/a.c", "policy/policy.h", "is not below jail"),
    ("base/a.c", "base/../gateway/gateway.h", "is not below"),
    ("gateway/loose.c", "base/error.h", "has no place")])
def test_an_include_must_point_down(path, header, fault, tmp_path):
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/include-order.txt", tmp_path / "scripts")
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f'#include <stdio.h>\n#include "{header}"\n')
    done = subprocess.run([sys.executable, ROOT / "scripts/check_includes.py"], cwd=tmp_path,
                          capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") if fault is None else (
        done.returncode == 1 and done.stderr.startswith(path) and fault in done.stderr)
