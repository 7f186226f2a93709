"""Settings. Everything that a site may change comes from the environment; docs/operations.md lists it."""

import secrets
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from apps.common.engine.readers import LOCALES
from beltsite import __version__
from beltsite.datadir import Addresses, DataDir

# Lets annotations such as ModelAdmin[Conveyor] run.
django_stubs_ext.monkeypatch()

env = environ.Env()
_data = DataDir.chosen()
# With no site the addresses lead nowhere, and commands that work on files never try them.
_private = _data.addresses() or Addresses(postgres_port=1, valkey_port=1, password="none")
_package = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
_assets = _package if (_package / "templates").is_dir() else _package.parent

VERSION = __version__
DEBUG = False
SECRET_KEY = env.str("BELTSITE_SECRET_KEY", default="") or _data.secret_key() or secrets.token_urlsafe(64)

INSTALLED_APPS = [
    "beltsite",
    "apps.common",
    "apps.accounts",
    "apps.jobs",
    "apps.plant",
    "apps.sso",
    "apps.readings",
    "apps.plc",
    "apps.imports",
    "apps.imaging",
    "apps.cameras",
    "apps.inspections",
    "apps.flow",
    "apps.forecasting",
    "apps.alarms",
    "apps.notifications",
    "apps.advice",
    "apps.monitoring",
    "apps.reports",
    "apps.publishing",
    "apps.commissioning",
    "apps.dashboard",
    "apps.demo",
    "beltsite.former_apps.telemetry",
    "beltsite.former_apps.vision",
    # Admin modules load with the URLs, so that commands and workers start without them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "simple_history",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "apps.common.http.RequestLimitMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "apps.accounts.preferences.language_and_units",
    # Before the CSRF check, which reads the body: a stranger's upload is refused unread.
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "apps.plant.middleware.site_zone",
    "apps.plant.middleware.former_addresses",
    "apps.plant.middleware.ScopeMiddleware",
    "simple_history.middleware.HistoryRequestMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "beltsite.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "apps.plant.middleware.site_context",
            ],
            "builtins": ["django.templatetags.i18n", "apps.common.template_figures"],
        },
    }
]

# Servers

# Web requests run on a fixed set of threads, so lasting connections do the work of a pool.
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        **env.db_url_config(env.str("DATABASE_URL", default="") or _private.database_url),
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}
# A database machine that has vanished is given up within a minute, where Linux would wait for two hours.
_timeouts = {"connect_timeout": 5, "keepalives_idle": 20, "keepalives_interval": 10, "tcp_user_timeout": 50_000}
DATABASES["default"]["OPTIONS"] = _timeouts | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", default="") or _private.redis_url
# The core layer drops messages in a burst; the pub/sub layer does not.
CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}

CELERY_BROKER_URL = REDIS_URL
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "health_check_interval": 10}
CELERY_DB_REUSE_MAX = 10**9  # Celery would otherwise reconnect for every task; apps.jobs.tasks checks the connection
CELERY_TASK_DEFAULT_QUEUE = "upkeep"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0

# Files

STATIC_URL = "/static/"
_plotly = find_spec("plotly")
assert _plotly is not None and _plotly.origin is not None
STATICFILES_DIRS = [_assets / "static", ("plotly", Path(_plotly.origin).parent / "package_data")]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = _data.media
FILE_UPLOAD_TEMP_DIR = _data.uploads if _data.secret_key() else None
DATABASE_DIR = None if env.str("DATABASE_URL", default="") else _data.path / "postgres"
DISK_RESERVE_BYTES = 1_000_000 * int(env.str("BELTSITE_DISK_RESERVE_MB", default="") or 0)
FILE_UPLOAD_PERMISSIONS = 0o600
DATA_UPLOAD_MAX_MEMORY_SIZE = 32_000_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
MAX_UPLOAD_BYTES = 4_000_000_000
# The most that is taken from a client before Django has seen who it is. Uvicorn buffers as much anyway.
MAX_ANONYMOUS_BODY_BYTES = 64_000
# A client that sends or reads nothing for this long is dropped. It is also nginx's default.
CLIENT_TIMEOUT_S = 60

# Access

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "apps.sso.backends.ProviderBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "/"

# Counting by name and address together keeps a stranger from locking the night shift out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "registration/locked.html"

PUBLIC_URL = env.str("BELTSITE_PUBLIC_URL", default="").rstrip("/")
# Webhooks and mail need a whole address even where pages do not.
LINK_URL = PUBLIC_URL or env.str("BELTSITE_LINK_URL", default="http://localhost:8000")
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("BELTSITE_ALLOWED_HOSTS", default=[])]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],  # plotly.js styles its charts inline
        "img-src": ["'self'", "data:", "blob:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.accounts.tokens.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["apps.accounts.roles.RolePermission", "apps.plant.permissions.ScopePermission"],
    "DEFAULT_RENDERER_CLASSES": ["apps.common.api.JsonRenderer"],
    "DEFAULT_PARSER_CLASSES": ["apps.common.api.JsonParser"],
    "DEFAULT_PAGINATION_CLASS": "apps.common.api.Pages",
    "DEFAULT_FILTER_BACKENDS": [
        "apps.plant.permissions.ScopeFilter",
        "django_filters.rest_framework.DjangoFilterBackend",
    ],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "apps.common.api.explain_exception",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Beltsite API",
    "DESCRIPTION": "Deviation is in mm, positive to the right looking from tail to head, on either strand.",
    "VERSION": VERSION,
    "SERVE_PERMISSIONS": ["apps.accounts.roles.RolePermission"],
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    # Enums stay inline: many models have a `kind` or a `state`, and their generated names would collide.
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

# Time, language and logs

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [(code, locale.name) for code, locale in LOCALES.items()]
LOCALE_PATHS = [_package / "locale"]
LANGUAGE_COOKIE_HTTPONLY = True
FORMAT_MODULE_PATH = "beltsite.formats"

LOG_LEVEL = env.str("BELTSITE_LOG_LEVEL", default="WARNING")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "beltsite.logs.RedactingFormatter", "fmt": "%(asctime)s %(levelname)s %(name)s: %(message)s"}
    },
    "filters": {"libraries": {"()": "beltsite.logs.LibraryFilter"}, "outages": {"()": "beltsite.logs.OutageFilter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["libraries", "outages"]}
    },
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "celery.worker.strategy": {"level": "ERROR"},  # an expired wake-up is routine
    },
}
