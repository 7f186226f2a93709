"""A clock and a picture store that only the site's own processes see, so that a drill leaves the machine alone."""

import contextlib
import os
import subprocess
from pathlib import Path

# libfaketime 0.9.10 fails the absolute sleeps that time.sleep makes on Linux.
SLEEP = "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds) and None\n"
STORE_MB = 128


def find_libfaketime():
    return next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


def give_own_clock(site):
    (site.folder / "sitecustomize.py").write_text(SLEEP)
    set_clock(site, 0)
    # PostgreSQL's user must be able to read the offset.
    site.folder.chmod(0o711)
    site.environment |= {
        "LD_PRELOAD": str(find_libfaketime()),
        "FAKETIME_TIMESTAMP_FILE": str(site.folder / "clock"),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_DISABLE_SHM": "1",
        "PYTHONPATH": str(site.folder),
    }


def set_clock(site, offset_s):
    draft = site.folder / "clock.new"
    draft.write_text(f"{offset_s:+}\n")
    draft.chmod(0o644)
    draft.replace(site.folder / "clock")


def may_mount():
    return os.geteuid() == 0 and subprocess.call(["unshare", "--mount", "true"]) == 0


def give_small_store(site):
    # The working directory keeps the files that the mount hides within reach, to be copied into it.
    script = f'(cd "$0" && mount -t tmpfs -o size={STORE_MB}m tmpfs "$0" && cp -a . "$0") && exec "$@"'
    site.command = ["unshare", "--mount", "sh", "-c", script, site.data_dir / "media", *site.command]


@contextlib.contextmanager
def full_store(site):
    filler = Path(f"/proc/{site.process.pid}/root{site.data_dir}/media/filler")
    assert os.statvfs(filler.parent).f_blocks * 4096 <= STORE_MB << 20, "this is not the drill's own store"
    with contextlib.suppress(OSError):
        filler.write_bytes(bytes(STORE_MB << 20))
    try:
        yield
    finally:
        filler.unlink()
