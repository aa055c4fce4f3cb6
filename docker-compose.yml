# docker compose up, then open the link in the log of `web`. See docs/operating.md.
# It needs Docker Engine 25 and Compose 2.24, or later ones.
name: citysafe

x-citysafe: &citysafe
  build:
    context: .
    args: {TORCH_BUILD: cpu}
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  # Any other CITYSAFE_ setting, such as CITYSAFE_URL, goes in a file called .env.
  env_file: [{path: .env, required: false}]
  environment:
    CITYSAFE_DATABASE_URL: postgresql://citysafe@/citysafe?host=/run/postgresql
    CITYSAFE_BROKER_URL: redis://redis:6379/0
  volumes:
    - data:/data
    - postgres-socket:/run/postgresql
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 2m
  start_interval: 3s

x-celery: &celery
  <<: *citysafe
  healthcheck:
    <<: *health
    test: [CMD, citysafe, health]

services:
  web:
    <<: *citysafe
    command: [citysafe, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["${CITYSAFE_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]

  # Priorities count only inside a container. Between them shares do, and the others have 1024.
  worker:
    <<: *celery
    cpu_shares: 64
    command: [citysafe, worker, --queue, cpu]

  gpu-worker:
    <<: *celery
    cpu_shares: 16
    command: [citysafe, worker, --queue, gpu]

  beat:
    <<: *celery
    command: [citysafe, beat]

  # It has no network, and so needs no password: only the services that mount its socket reach it.
  postgres:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    shm_size: 256mb
    environment:
      POSTGRES_USER: citysafe
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-socket:/var/run/postgresql
    healthcheck:
      <<: *health
      # Over TCP, which is off while the first start is still setting up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, citysafe]

  # It only carries job ids, which are sent again if they are lost, so it stores nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, ping]

volumes:
  data:
  postgres:
  postgres-socket:
