import re
import subprocess

from harness import BINARY


def test_no_function_of_ours_takes_the_place_of_one_in_a_library():
    """The linker exports just those names that a library has too, and the library then calls us."""
    exported = subprocess.run(["nm", "--dynamic", "--defined-only", BINARY], check=True,
                              capture_output=True, text=True).stdout
    assert "stdout" in exported
    assert re.findall(r" T ([a-z]\w+)$", exported, re.MULTILINE) == []
