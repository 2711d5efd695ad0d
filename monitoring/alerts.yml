# Prometheus alert rules. docs/monitoring.md has the remedies.
groups:
  - name: neap
    rules:
      - alert: NeapWritesStopped
        expr: neap_failed > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.db }}: A failure has stopped writes until the database is reopened."

      - alert: NeapBackgroundErrors
        expr: increase(neap_background_errors_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.db }}: Background work has met damage or a failure. The event log names it."

      - alert: NeapDiskFull
        expr: rate(neap_wait_seconds_total{reason="disk_space"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.db }}: Writers have found the disk full."

      - alert: NeapWritersStalled
        expr: sum without (reason) (rate(neap_wait_seconds_total{reason!="commit_lock"}[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.db }}: Writers spend much of their time waiting for background work."

      - alert: NeapSlowSyncs
        expr: histogram_quantile(0.99, rate(neap_task_duration_seconds_bucket{task="sync"}[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.db }}: Syncs take over a second."

      - alert: NeapSlowGets
        expr: histogram_quantile(0.999, sum without (space) (rate(neap_call_duration_seconds_bucket{call="get"}[5m]))) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.db }}: One get in a thousand takes over 50 ms."

      - alert: NeapOverMemoryBudget
        expr: neap_memory_used_bytes / neap_memory_budget_bytes > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.db }}: Readers or huge batches hold more memory than the budget."

      - alert: NeapSpaceHeld
        expr: sum without (space, state) (neap_disk_bytes{state="held"}) / (sum without (space, state) (neap_disk_bytes{state="live"}) + 1e9) > 0.5
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.db }}: Readers or feeds keep much disk space from being given back."

      - alert: NeapDeadSpace
        expr: sum without (space, state) (neap_disk_bytes{state="dead"}) / (sum without (space, state) (neap_disk_bytes{state="live"}) + 1e9) > 2
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.db }}: Reclaiming is far behind the writes."

      - alert: NeapConsumerLags
        expr: neap_feed_lag_commits > 1e6
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.db }}: The consumer {{ $labels.consumer }} is over a million commits behind."
