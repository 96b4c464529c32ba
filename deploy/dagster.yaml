# The instance of docker-compose.yml: runs are kept in PostgreSQL and done by Celery workers.
storage:
  postgres:
    postgres_url:
      env: POSE_PIPELINE_POSTGRES_URL

run_launcher:
  module: dagster_celery.launcher
  class: CeleryRunLauncher
  config:
    broker:
      env: CELERY_BROKER_URL
    backend:
      env: CELERY_RESULT_BACKEND

run_coordinator:
  module: dagster
  class: QueuedRunCoordinator
  config:
    max_concurrent_runs:
      env: POSE_PIPELINE_WORKERS

# A run whose worker dies before starting it is failed after this long, and then asked for again.
run_monitoring:
  enabled: true
  start_timeout_seconds: 120
  poll_interval_seconds: 30

# A run that was killed is started again. One that failed on its input would only fail again.
run_retries:
  enabled: true
  max_retries: 2
  retry_on_asset_or_op_failure: false

python_logs:
  python_log_level: WARNING

retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 7

# The steps print nothing, and the web server could not read a worker's files anyway.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

telemetry:
  enabled: false

nux:
  enabled: false
