# Prometheus alerting rules for dp-ledger. docs/reference/batches.md says how to collect their metrics.
groups:
  # These read /metrics of `dp-ledger serve`, which a scrape job named "dp-ledger" must collect.
  - name: dp-ledger-server
    rules:
      - alert: DpLedgerBudgetNearlyUsed
        expr: dp_ledger_budget_share_used >= 0.8 unless dp_ledger_over_budget == 1
        labels:
          severity: warning
        annotations:
          summary: The roster {{ $labels.roster }} has used {{ $value | humanizePercentage }} of its privacy budget.

      - alert: DpLedgerBudgetExceeded
        expr: dp_ledger_over_budget == 1
        labels:
          severity: critical
        annotations:
          summary: The roster {{ $labels.roster }} is over its privacy budget. Run dp-ledger report.

      # /metrics answers 503 if the ledger cannot be read, and Prometheus then sets `up` to 0.
      - alert: DpLedgerServerCannotBeScraped
        expr: up{job="dp-ledger"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The server cannot read its ledger, is down, or refuses the token. Its /healthz tells which.

  # These read the file that `dp-ledger batch status --metrics` writes. Delete this group if you run no batches.
  - name: dp-ledger-batches
    rules:
      - alert: DpLedgerPeriodOverdue
        expr: dp_ledger_job_overdue_periods > 0
        labels:
          severity: warning
        annotations:
          summary: The job {{ $labels.batch_job }} has an overdue period. Run dp-ledger batch run with --dry-run.

      - alert: DpLedgerPeriodHeld
        expr: dp_ledger_job_held_periods > 0
        labels:
          severity: warning
        annotations:
          summary: The job {{ $labels.batch_job }} holds a period whose figures jumped. Run dp-ledger batch status.

      - alert: DpLedgerOutputChanged
        expr: dp_ledger_job_changed_outputs > 0
        labels:
          severity: warning
        annotations:
          summary: An output of the job {{ $labels.batch_job }} no longer matches its entry. Run dp-ledger batch status.

      - alert: DpLedgerUnreadable
        expr: dp_ledger_job_ledger_readable == 0
        labels:
          severity: critical
        annotations:
          summary: The ledger of the job {{ $labels.batch_job }} cannot be read. Run dp-ledger batch status.

      # An old file would keep the rules above quiet. Raise the limit if you write it less often than hourly.
      - alert: DpLedgerBatchMetricsStale
        expr: time() - dp_ledger_job_last_check_timestamp_seconds > 2 * 3600
        labels:
          severity: warning
        annotations:
          summary: The metrics of the job {{ $labels.batch_job }} are over two hours old. Check what writes them.

      # With no file at all, every rule above is quiet. The wait allows for a restart, or for the first write.
      - alert: DpLedgerBatchMetricsMissing
        expr: absent(dp_ledger_job_last_check_timestamp_seconds)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Prometheus has no metrics of any batch job. Check what writes them, and what collects them.
