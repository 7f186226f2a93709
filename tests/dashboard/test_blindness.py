"""Blind never looks normal: on a real site, in a real browser."""

import os
import signal

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests import plants
from tests.running_site import eventually, reporting


@pytest.fixture(scope="module")
def watched(site):
    site.load(plants.curve_plant("BL"))
    return site


def test_a_lost_socket_a_dead_worker_and_a_silent_sensor_each_show(watched, page):
    sockets, cut = [], []

    def relay(socket):
        sockets.append(socket)
        if not cut:
            socket.connect_to_server()

    page.route_web_socket("**/ws/live/*", relay)
    state, banner = page.locator("#state"), page.locator("#banner")
    with reporting(watched, "BL-deviation", lambda: 5):
        watched.sign_in(page, "/sections/BL-curve/")
        expect(state).to_have_text("Normal")

        cut.append(True)
        sockets[-1].close()
        expect(banner).to_contain_text("No connection")
        expect(state).to_have_text("Unknown")
        cut.clear()
        expect(state).to_have_text("Normal")

        # Frozen rather than killed, or the launcher would restart it before anyone could tell.
        worker = watched.pid("live")
        os.kill(worker, signal.SIGSTOP)
        try:
            expect(banner).to_contain_text("The live worker is not running")
            expect(state).to_have_text("Unknown")
            assert not watched.healthy()
        finally:
            os.kill(worker, signal.SIGCONT)
        expect(state).to_have_text("Normal")
        expect(banner).to_be_hidden()
    expect(page.locator("#advice")).to_have_text("The belt's position is unknown")
    (alarm,) = eventually(lambda: watched.api.get("alarms/?section=BL-curve").json()["results"])
    assert alarm["kind"] == "no_data"


def test_the_socket_needs_a_login_and_a_page_of_this_very_server(watched):
    with httpx.Client(base_url=watched.url, trust_env=False) as client:
        client.get("/login/")
        form = {"username": "admin", "password": watched.password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        client.post("/login/", data=form)
        session = client.cookies["sessionid"]

    def opens(origin, key):
        url, headers = watched.url.replace("http", "ws") + "/ws/live/", {"Cookie": f"sessionid={key}"}
        try:
            with connect(url, origin=origin, additional_headers=headers, proxy=None) as socket:
                return '"type"' in socket.recv(30)
        except InvalidStatus:
            return False

    assert opens(watched.url, session)
    assert not opens(watched.url, "nobody")
    assert not opens(f"http://127.0.0.1:{watched.port + 1}", session)
    assert not opens(None, session)
