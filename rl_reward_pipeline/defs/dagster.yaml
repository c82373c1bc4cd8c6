telemetry:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 2

# Steps log through Dagster's event log, so their standard streams need no capturing.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Fails a run whose process never came up. `lost_runs_sensor` ends those that die later.
run_monitoring:
  enabled: true

retention:
  sensor:
    purge_after_days:
      skipped: 2

nux:
  enabled: false
