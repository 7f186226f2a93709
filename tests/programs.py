"""Real protocol servers from conda-forge, fetched once for each machine."""

from concurrent.futures import ThreadPoolExecutor

from beltsite.datadir import home
from beltsite.launcher.programs import install


def fetched(name, version):
    """The folder with a package's executables."""
    # Fetching needs an event loop of its own, and in a browser test Playwright holds this thread's.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(install, [f"{name}={version}"], home() / name).result()
