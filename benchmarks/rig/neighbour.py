"""A server on loopback that plays two of the site's neighbours: a webhook receiver, and a camera with snapshots."""

import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from apps.demo.engine.frames import draw_frame
from benchmarks.rig.plant import SPEED_MPS


class Neighbour(ThreadingHTTPServer):
    def __init__(self, signals):
        super().__init__(("127.0.0.1", 0), Handler)
        self.signals = signals
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.webhook_ids = Counter()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """Drills kill its clients in mid-request."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.webhook_ids[self.headers["webhook-id"]] += 1
        self.send_response(204)
        self.end_headers()

    def do_GET(self):
        signals, now_s = self.server.signals, time.time()
        frame = draw_frame(signals.at(now_s)[signals.filmed], 0.5, SPEED_MPS * now_s % 1000, time.time_ns() % 2**31)
        self.send_response(200)
        self.send_header("Content-Type", "image/jpeg")
        self.end_headers()
        self.wfile.write(cv2.imencode(".jpg", frame)[1].tobytes())

    def log_message(self, *arguments):
        pass
