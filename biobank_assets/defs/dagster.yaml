telemetry:
  enabled: false
nux:
  enabled: false
# One file for all events. The default, a file for each run, doubles the cost of a run.
event_log_storage:
  module: dagster._core.storage.event_log
  class: ConsolidatedSqliteEventLogStorage
  config:
    base_dir: {env: DAGSTER_HOME}
# Runs take turns at the project's lock, and one that was killed must not hold a place for ever.
concurrency:
  runs:
    max_concurrent_runs: -1
run_queue:
  dequeue_interval_seconds: 1
# Runs log to the UI. At Dagster's default level each of their events fills the terminal too.
python_logs:
  python_log_level: CRITICAL
# Each sensor ticks some 3,000 times a day. Runs are pruned by defs/forgetting.py.
retention:
  sensor:
    purge_after_days: {skipped: 1, failure: 7, success: 90}
  schedule:
    purge_after_days: 90
