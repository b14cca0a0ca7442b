"""Makes a gateway crash, or its allocations, syncs or writes fail, through faults_shim.c."""

import contextlib
import ctypes
import mmap
import os
import pathlib
import shutil
import tempfile
import threading

import pytest

from harness import BUILD

ALLOCATION, SYNC, FULL_DISK, CRASH = 1, 2, 3, 4
SHIM = BUILD / "tests/e2e/support/faults_shim.so"


class Switch(ctypes.Structure):
    """As in faults_shim.c."""
    _fields_ = [(name, ctypes.c_long) for name in ("kind", "countdown", "persists", "fired")]

    def environment(self):
        return {"LD_PRELOAD": str(self.path.with_name(SHIM.name)), "FAULTS": str(self.path),
                "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def attach(self, gateway):
        gateway.stop()
        gateway.env = self.environment()
        gateway.start()
        gateway.env = {}

    @contextlib.contextmanager
    def failing(self, fault, point, persists=True):
        """Relents after a while, since a commit in doubt is looked up until it is known."""
        self.countdown, self.persists, self.fired = point, persists, 0
        self.kind = fault
        relenting = threading.Timer(0.5, setattr, [self, "persists", False])
        relenting.start()
        try:
            yield
        finally:
            relenting.cancel()
            relenting.join()
            self.kind = 0


@pytest.fixture
def switch():
    """Not in tmp_path, which a gateway of another user cannot reach."""
    with tempfile.TemporaryDirectory(prefix="assent-test-") as folder:
        os.chmod(folder, 0o755)
        shutil.copy(SHIM, folder)
        path = pathlib.Path(folder, "switch")
        path.write_bytes(bytes(Switch()))
        path.chmod(0o666)
        with open(path, "r+b") as file:
            made = Switch.from_buffer(mmap.mmap(file.fileno(), 0))
        made.path = path
        yield made
