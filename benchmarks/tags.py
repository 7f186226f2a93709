"""From a reading's own time to its tag in an independent client, on a simulated plant. The target is 250 ms at p95.

It needs Node.js, and installs the clients with npm.
"""

import argparse
import asyncio
import json
import os
import subprocess
import time
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path

from beltsite.datadir import home
from benchmarks.load import keep_breaching
from benchmarks.rig import usage
from benchmarks.rig.outputs import OUTPUTS, Outputs
from benchmarks.rig.plant import section_code
from benchmarks.rig.report import note, percentiles, print_table
from benchmarks.rig.site import loaded_site, running
from tests.plc.servers import HOST, LOGIN

CLIENTS = ["node-opcua-client@2.182.2", "mqtt@5.18.1", "sparkplug-payload@1.0.3"]
WARM_UP_S = 6


def install_clients():
    folder = home() / "scada-clients"
    if not (folder / "node_modules").is_dir():
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *CLIENTS], check=True)
    return folder / "node_modules"


async def listen(modules, folder, **settings):
    script, arguments = Path(__file__).parent / "rig/scada_client.js", json.dumps({"host": HOST, **LOGIN, **settings})
    environment = {**os.environ, "NODE_PATH": str(modules), "XDG_CONFIG_HOME": str(folder)}
    client = await asyncio.create_subprocess_exec("node", script, arguments, env=environment, stdout=subprocess.PIPE)
    printed, _ = await client.communicate()
    if client.returncode:
        raise SystemExit(printed.decode()[-2000:])
    return json.loads(printed.splitlines()[-1])


def delays_ms(senders, result):
    """For every reading that was taken: until it, or a later one, arrived. One that never did counts as infinite."""
    heard = defaultdict(list)
    for path, reading_ms, arrived_ms in result["heard"]:
        heard[path.split("sections/")[1].split("/")[0]].append((reading_ms, arrived_ms))
    delays = []
    for share, taken_s in zip(senders.shares, senders.taken, strict=True):
        taken_ms = [1000 * time_s for time_s in taken_s if result["startMs"] <= 1000 * time_s <= result["endMs"]]
        for own in (sorted(heard[section_code(at)]) for at in share if at < senders.signals.sections):
            places = (bisect_left(own, (time_ms - 2,)) for time_ms in taken_ms)
            delays += [
                own[at][1] - ms if at < len(own) else float("inf") for at, ms in zip(places, taken_ms, strict=True)
            ]
    return delays


async def main(options):
    modules, rows = install_clients(), []
    async with loaded_site(options.sections) as rig, running(keep_breaching(rig.signals, set())):
        with Outputs(rig.site) as outputs:
            for on in [options.outputs] if options.together else [[name] for name in options.outputs]:
                note(f"Measuring {', '.join(on)}")
                await outputs.switch_on(on)
                timing = {"seconds": options.seconds, "warm_up_s": WARM_UP_S, "publishing_ms": options.publishing_ms}
                before, started_s = usage.processor_s(rig.site), time.monotonic()
                results = await asyncio.gather(
                    *(listen(modules, rig.site.folder, output=name, port=outputs.ports[name], **timing) for name in on)
                )
                cores = (usage.processor_s(rig.site) - before)["streams"] / (time.monotonic() - started_s)
                for name, result in zip(on, results, strict=True):
                    delays = delays_ms(rig.senders, result)
                    figures = {"Readings": f"{len(delays):,}", "ms: median / p95 / p99 / worst": percentiles(delays)}
                    rows.append({"Output": name, **figures, "Streams worker's cores": f"{cores:.2f}"})
    print(f"{options.sections} simulated sections at 1 Hz, {'together' if options.together else 'one at a time'}.\n")
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=60, help="for each output")
    parser.add_argument("--outputs", nargs="+", choices=OUTPUTS, default=list(OUTPUTS))
    parser.add_argument("--together", action="store_true", help="run all outputs and their clients at once")
    parser.add_argument("--publishing-ms", type=int, default=50, help="the OPC UA client's publishing interval")
    asyncio.run(main(parser.parse_args()))
