"""Makes a gateway's allocations, syncs or writes fail, through faults_shim.c."""

import contextlib
import ctypes
import mmap
import threading

import pytest

from harness import BUILD

ALLOCATION, SYNC, FULL_DISK = 1, 2, 3


class Switch(ctypes.Structure):
    """As in faults_shim.c."""
    _fields_ = [(name, ctypes.c_long) for name in ("kind", "countdown", "persists", "fired")]

    def attach(self, gateway):
        gateway.stop()
        gateway.env = {"LD_PRELOAD": str(BUILD / "tests/e2e/support/faults_shim.so"),
                       "FAULTS": str(self.path), "ASAN_OPTIONS": "verify_asan_link_order=0"}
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
def switch(tmp_path):
    path = tmp_path / "switch"
    path.write_bytes(bytes(Switch()))
    with open(path, "r+b") as file:
        made = Switch.from_buffer(mmap.mmap(file.fileno(), 0))
    made.path = path
    return made
