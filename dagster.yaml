# Lets `dagster dev` in this folder show the history that `biobank run` keeps in data/dagster.
telemetry:
  enabled: false
nux:
  enabled: false
run_storage:
  module: dagster._core.storage.runs
  class: SqliteRunStorage
  config: {base_dir: data/dagster/history}
event_log_storage:
  module: dagster._core.storage.event_log
  class: ConsolidatedSqliteEventLogStorage
  config: {base_dir: data/dagster}
python_logs:
  python_log_level: CRITICAL
