# One study on any number of Celery workers. docs/deployment.md says how to start it.
x-dagster: &dagster
  build:
    context: .
    dockerfile: deploy/Dockerfile
  user: "${POSE_PIPELINE_USER:-1000:1000}"
  init: true
  restart: unless-stopped
  volumes:
    - type: bind
      source: "${POSE_PIPELINE_STUDY:?set it to the absolute path of the study}"
      target: /study
  environment:
    POSE_PIPELINE_STUDY: /study
    POSE_PIPELINE_WORKERS: "${POSE_PIPELINE_WORKERS:-2}"
    POSE_PIPELINE_POSTGRES_URL: postgresql+psycopg2://dagster@postgres:5432/dagster
    PGPASSWORD: "${POSE_PIPELINE_PASSWORD:?set it to a long password of letters and digits}"
    CELERY_BROKER_URL: "redis://:${POSE_PIPELINE_PASSWORD}@redis:6379/0"
    CELERY_RESULT_BACKEND: "redis://:${POSE_PIPELINE_PASSWORD}@redis:6379/1"

x-patience: &patience
  interval: 30s
  timeout: 20s
  retries: 5
  start_period: 60s

services:
  webserver:
    <<: *dagster
    command: [dagster-webserver, --workspace, workspace.yaml, --host, 0.0.0.0, --port, "3000"]
    ports:
      - "127.0.0.1:${POSE_PIPELINE_PORT:-3000}:3000"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:3000/server_info')"]

  # The others wait for the web server, since processes that create Dagster's tables at once collide.
  daemon:
    <<: *dagster
    command: [dagster-daemon, run, --workspace, workspace.yaml]
    depends_on:
      webserver: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, dagster-daemon, liveness-check]

  # A new process for each run, so that none keeps old code or memory.
  worker:
    <<: *dagster
    command: [celery, --app, dagster_celery.app, worker, --concurrency, "1", --max-tasks-per-child, "1", --disable-prefetch]
    deploy:
      replicas: ${POSE_PIPELINE_WORKERS:-2}
    depends_on:
      webserver: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD-SHELL, "celery --app dagster_celery.app inspect ping --timeout 10 --destination celery@$$(hostname)"]

  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: dagster
      POSTGRES_PASSWORD: "${POSE_PIPELINE_PASSWORD}"
    volumes:
      - runs:/var/lib/postgresql/data
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dagster]

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${POSE_PIPELINE_PASSWORD}"]
    environment:
      REDISCLI_AUTH: "${POSE_PIPELINE_PASSWORD}"
    healthcheck:
      <<: *patience
      test: [CMD-SHELL, "redis-cli ping | grep PONG"]

volumes:
  runs:
