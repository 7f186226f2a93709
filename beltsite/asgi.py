"""The web process: pages and the API on a pool of threads, WebSockets through Channels."""

import gc
from importlib import import_module
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

REQUEST_THREADS = 24

# Django's own ASGI handler stores a whole request before it looks at who sent it, and buffers streamed exports.
_http = WSGIMiddleware(cast(Any, get_wsgi_application()), workers=REQUEST_THREADS)

from channels.routing import ProtocolTypeRouter  # noqa: E402

from apps.dashboard.sockets import sockets  # noqa: E402

application = ProtocolTypeRouter({"http": _http, "websocket": sockets})

# A large batch of readings would otherwise set off collections that walk every loaded module again and again.
import_module("beltsite.urls")
gc.freeze()
