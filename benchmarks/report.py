"""A week's report for 100 sections, on a real site. `python -m benchmarks.report [SECONDS_BETWEEN_READINGS]`.

The readings are simulated. The report reads counted quarter hours, so its time does not depend on how dense they are;
only the first count does. Alarms, adjustments, tonnes and the forecast's record are filled in as a busy week would.
"""

import statistics
import sys
import time

import httpx

from benchmarks.rig.stored_site import processor_s, stored_site
from tests.running_site import eventually

SECTIONS = 100


def signed_in(site):
    client = httpx.Client(base_url=site.url, timeout=60, trust_env=False)
    client.get("/login/")
    form = {"username": "admin", "password": site.password, "csrfmiddlewaretoken": client.cookies[csrf_cookie(client)]}
    client.post("/login/", data=form)
    return client


def csrf_cookie(client):
    return next(name for name in client.cookies if "csrf" in name)


def main(step_s):
    first_monday_s = 4 * 86_400 + 6 * 3600
    start_s = int((time.time() - first_monday_s) // (7 * 86_400) - 1) * 7 * 86_400 + first_monday_s
    url = f"/reports/?span=week&day={time.strftime('%Y-%m-%d', time.gmtime(start_s))}"
    with stored_site(SECTIONS) as (site, _, _):
        site.run("shell", "-c", f"from benchmarks.rig.busy_week import fill; fill({start_s}, {step_s})")
        client, began = signed_in(site), time.monotonic()
        eventually(lambda: 'id="counting"' not in client.get(url).raise_for_status().text, 3600, every_s=3)
        print(f"Counting the imported week, once: {time.monotonic() - began:.0f} s.\n")
        print("| Report | Median of 9 | Slowest | Processor, web and database |\n|---|---|---|---|")
        for name, address in (("Page", url), ("CSV", f"{url}&csv=sections")):
            times_s, before_s = [], processor_s(site, "web", "postgres")
            for _ in range(9):
                began = time.monotonic()
                assert client.get(address).raise_for_status().text.count("-curve") >= SECTIONS
                times_s.append(time.monotonic() - began)
            used_s = (processor_s(site, "web", "postgres") - before_s) / 9
            print(f"| {name} | {statistics.median(times_s):.2f} s | {max(times_s):.2f} s | {used_s:.2f} s |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
