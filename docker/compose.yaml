# A site on separate servers. docs/operations.md says how to start, scale and back it up.
name: beltsite

x-part: &part
  image: beltsite
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    DATABASE_URL: postgres://beltsite:${SERVERS_PASSWORD:?put SERVERS_PASSWORD in docker/.env}@postgres/beltsite
    REDIS_URL: redis://:${SERVERS_PASSWORD}@valkey/0
    BELTSITE_PUBLIC_URL: ${BELTSITE_PUBLIC_URL:-}
    # A proxy on this machine arrives from Docker's gateway. Nothing else can, since the port is on loopback.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.16.0.0/12,192.168.0.0/16}
  volumes: ["data:/data"]
  depends_on:
    prepare: { condition: service_completed_successfully }
    valkey: { condition: service_started }

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, --max_connections=400, --work_mem=16MB, --max_wal_size=2GB, --jit=off]
    shm_size: 512mb
    environment:
      POSTGRES_USER: beltsite
      POSTGRES_PASSWORD: ${SERVERS_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=beltsite]
      interval: 2s
      start_period: 60s

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${SERVERS_PASSWORD}"]

  prepare:
    <<: *part
    build: { context: .., dockerfile: docker/Dockerfile }
    command: [prepare]
    restart: "no"
    volumes: ["data:/data", "backups:/backups"]
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *part
    command: [serve, web, --host=0.0.0.0]
    ports: ["127.0.0.1:${BELTSITE_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://localhost:8000/healthz', timeout=5)"]
      interval: 10s
      start_period: 60s

  # Any of these may run more than once: docker compose up --scale live=2 --scale training=4
  scheduler: { <<: *part, command: [serve, scheduler] }
  live: { <<: *part, command: [serve, live] }
  errands: { <<: *part, command: [serve, errands] }
  streams: { <<: *part, command: [serve, streams] }
  jobs: { <<: *part, command: [serve, jobs] }
  training: { <<: *part, command: [serve, training] }

volumes:
  backups:
  data:
  postgres:
