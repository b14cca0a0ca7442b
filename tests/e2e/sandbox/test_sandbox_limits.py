"""Each limit is kept and named, and harms only its own run. Every excess here is bounded."""

import os
import pathlib
import re

import pytest

from hosts import EVERY_HOST, ONE_HOST, ROOT_AND_USER, Host, host, output  # noqa: F401

pytestmark = ROOT_AND_USER


def assert_hits(bot, action, limit, status="failed"):
    assert (action["status"], action["result"]["limit"]) == (status, limit), action
    assert output(bot.python("print('next')")) == "next\n"


def test_timeout(host):
    bot = host.bot(limits={"timeout": "1s"})
    action = bot.python("""
        import os, signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        print("started")
        os.close(1), os.close(2)
        time.sleep(600)
        """)
    assert (action["status"], action["result"]["limit"]) == ("failed", "timeout")
    assert (action["result"]["stdout"], action["result"]["exit_code"]) == ("started\n", 137)
    assert action["result"]["duration_ms"] >= 1000


BURN_IN_CHILDREN = """
    import os, time
    for _ in range(4):
        if os.fork() == 0:
            while time.process_time() < 0.2:
                pass
            os._exit(0)
        os.wait()
    print("finished")
    """


@pytest.mark.slow
@EVERY_HOST
def test_cpu_is_summed_over_processes(host):
    bot = host.bot(limits={"cpu": "400ms"})
    action = bot.python(BURN_IN_CHILDREN)
    assert_hits(bot, action, "cpu")
    assert action["result"]["stdout"] == ""
    assert bot.shell("sleep 0.6")["status"] == "succeeded"
    assert host.unconfined_python(BURN_IN_CHILDREN).stdout == "finished\n"


def test_cpu_in_a_version_2_cgroup_counts_children_that_nobody_waits_for():
    with Host("with_cgroup", delegated=["unified"]) as unified:
        bot = unified.bot(limits={"cpu": "400ms"})
        assert_hits(bot, bot.python("""
            import os, signal, time
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            for _ in range(8):
                done, alive = os.pipe()
                if os.fork() == 0:
                    while time.process_time() < 0.1:
                        pass
                    os._exit(0)
                os.close(alive), os.read(done, 1)
            """), "cpu")


ONE_LARGE = "import time; block = b'x' * (200 << 20); time.sleep(PAUSE); print('finished')"
MANY_SMALL = """
    import os, time
    ready, tell = os.pipe()
    for _ in range(6):
        if os.fork() == 0:
            block = b"x" * (30 << 20)
            os.write(tell, b"."), os.close(1), os.close(2), time.sleep(PAUSE), os._exit(0)
        os.read(ready, 1)
    time.sleep(PAUSE)
    print("finished")
    """
OUT_OF_SIGHT = """
    import ctypes, threading, time
    libc = ctypes.CDLL(None)
    libc.prctl(4, 0)  # PR_SET_DUMPABLE
    def work():
        while open("/proc/self/stat").read().split()[2] != "Z":
            pass
        block = b"x" * (200 << 20); time.sleep(PAUSE); print("finished", flush=True)
    threading.Thread(target=work).start()
    libc.pthread_exit(None)
    """


@EVERY_HOST
def test_memory(host):
    bot = host.bot(limits={"memory": "96MB"})
    assert output(bot.python("block = b'x' * (40 << 20); print('fits')")) == "fits\n"
    for code in (ONE_LARGE, MANY_SMALL, OUT_OF_SIGHT):
        action = bot.python(code.replace("PAUSE", "20"))
        assert_hits(bot, action, "memory")
        assert action["result"]["stdout"] == ""
        assert host.unconfined_python(code.replace("PAUSE", "0")).stdout == "finished\n"


@ONE_HOST
def test_pages_of_files_and_those_that_a_fork_shares_do_not_pass_for_memory(host):
    bot = host.bot({"large": "x" * (80 << 20)}, limits={"memory": "64MB"})
    assert output(bot.python("""
        import mmap, os, time
        file = open("large")
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        mapped.find(b"y")
        time.sleep(0.1)
        mapped.close()
        block = b"x" * (35 << 20)
        child = os.fork()
        time.sleep(0.1)
        child and print("fits")
    """)) == "fits\n"


def test_a_cgroup_counts_memory_that_no_process_maps():
    code = """
        import os
        fd = os.memfd_create("ballast")
        for _ in range(200):
            os.write(fd, b"x" * (1 << 20))
        """
    with Host("with_cgroup") as delegated:
        bot = delegated.bot(limits={"memory": "96MB"})
        assert_hits(bot, bot.python(code), "memory")
        assert delegated.unconfined_python(code).returncode == 0


FORK_40 = """
    import os
    hold, release = os.pipe()
    for count in range(1, 41):
        if os.fork() == 0:
            os.close(release), os.read(hold, 1), os._exit(0)
        print(count)
    """
THREADS_40 = """
    import threading
    for count in range(1, 41):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(count)
    """


@EVERY_HOST
def test_processes(host):
    bot = host.bot(limits={"processes": 10})
    for code in (FORK_40, THREADS_40):
        action = bot.python(code)
        assert_hits(bot, action, "processes")
        assert action["result"]["stdout"].split()[-1] == "9"
        assert host.unconfined_python(code).stdout.split()[-1] == "40"


@EVERY_HOST
def test_the_default_limits_are_in_force(host):
    bot = host.bot()
    assert bot.python(FORK_40.replace("41", "99"))["result"]["stdout"].split()[-1] == "63"
    assert output(bot.shell("df --output=size -m /tmp")).split()[-1] == "256"


def test_disk_is_one_sum_over_all_that_a_run_can_write(host):
    bot = host.bot(file_write="review", limits={"disk": "8MB"})
    fill = "head -c 3M /dev/zero > "
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    for folder in ["/tmp", "/dev/shm", "~"] + ["/workspace"] * (kernel >= (6, 6)):
        action = bot.shell(f"{fill} /tmp/a; {fill} /tmp/b; {fill} {folder}/c; true")
        assert_hits(bot, action, "disk")
    assert_hits(bot, bot.shell(f"{fill} a; {fill} b; {fill} c; {fill} d; true"), "disk")
    assert not list(bot.workspace.iterdir())
    assert bot.shell(f"{fill} /tmp/a && {fill} ~/b")["status"] == "succeeded"
    assert_hits(bot, bot.shell("cd /tmp; seq 20000 | xargs touch 2> /dev/null"), "disk")
    assert_hits(bot, bot.python("""
        import tempfile
        with tempfile.TemporaryFile() as file:
            file.write(bytes(9 << 20))
        """), "disk")
    assert host.unconfined("sh", "-ec", f"{fill} a; {fill} b; {fill} c",
                           cwd=bot.workspace).returncode == 0


def test_disk_with_direct_writes(host):
    bot = host.bot({"there.bin": "x" * (6 << 20)}, file_write=True, limits={"disk": "4MB"})
    assert bot.shell("head -c 3M /dev/zero > fits")["status"] == "succeeded"
    assert_hits(bot, bot.shell("head -c 9M /dev/zero > large"), "disk")
    assert (bot.workspace / "large").stat().st_size == 4 << 20
    many = "for n in $(seq 20); do head -c 2M /dev/zero > part$n; done"
    assert_hits(bot, bot.shell(f"{many}; sleep 20"), "disk")
    assert host.unconfined("sh", "-ec", many, cwd=bot.workspace).returncode == 0
    deleted = "for n in $(seq 20); do exec {fd}> gone; rm gone; head -c 2M /dev/zero >&$fd; done"
    assert_hits(bot, bot.shell(f"{deleted}; sleep 20"), "disk")


RESERVE = """
    import fcntl, os, struct
    with open("reserved", "w") as file:
        for request in (0x40305828, 0x4030582A, 0x40305839):
            try:
                fcntl.ioctl(file, request, struct.pack("hhqq24x", 0, 0, 0, 16 << 20))
            except OSError:
                pass
    print(os.stat("reserved").st_blocks * 512 >= 16 << 20)
    """


def test_direct_writes_cannot_reserve_space_in_one_call(host):
    bot = host.bot(file_write=True, limits={"disk": "4MB"})
    assert output(bot.python(RESERVE)) == "False\n"
    assert host.unconfined_python(RESERVE, cwd=bot.workspace).stdout == "True\n"


LONG_LINKS = """
    import os, time
    for number in range(2000):
        os.symlink("x" * 4000, str(number))
    time.sleep(PAUSE)
    """


def test_links_count_as_direct_writes(host):
    bot = host.bot(file_write=True, limits={"disk": "1MB"})
    assert_hits(bot, bot.python(LONG_LINKS.replace("PAUSE", "20")), "disk")
    control = host.unconfined_python(LONG_LINKS.replace("PAUSE", "0"), cwd=host.folder())
    assert control.returncode == 0


@ONE_HOST
def test_output_is_shared_and_never_cut_inside_a_character(host):
    bot = host.bot(limits={"output": "1KB"})
    action = bot.python("print('€' * 9999); raise ValueError('still told')")
    assert_hits(bot, action, "output")
    result = action["result"]
    assert result["truncated"] and set(result["stdout"]) == {"€"} and "stdout_base64" not in result
    assert result["stderr"].endswith("ValueError: still told\n")
    assert 1020 < len((result["stdout"] + result["stderr"]).encode()) <= 1024

    both = bot.shell("yes | head -c 5000; yes | head -c 5000 >&2")["result"]
    assert len(both["stdout"]) == len(both["stderr"]) == 512
    exact = bot.shell("yes | head -c 1024")["result"]
    assert (len(exact["stdout"]), exact["truncated"], exact["limit"]) == (1024, False, None)


def peak_kib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.slow
@ONE_HOST
def test_a_flood_of_output_is_drained_in_flat_memory(host):
    bot = host.bot(limits={"timeout": "110s"})
    output(bot.shell("seq 1000000"))
    before = peak_kib(bot.gateway.process.pid)
    action = bot.shell("seq 100000000 && echo finished >&2")
    assert_hits(bot, action, "output", status="succeeded")
    result = action["result"]
    assert result["truncated"] and result["stderr"] == "finished\n"
    assert result["stdout"].startswith("1\n2\n") and len(result["stdout"]) == (1 << 20) - 9
    assert peak_kib(bot.gateway.process.pid) - before < 100 << 10  # the flood is 848 MiB
