# Recording and alert rules for `bpfc2c agent`. List this file under `rule_files`.
groups:
  - name: bpfc2c
    rules:
      # A series begins at its first interval's count, which increase() alone would never see.
      - record: bpfc2c:lost_cpu_seconds:increase15m
        expr: |
          (bpfc2c_lost_cpu_seconds_total unless bpfc2c_lost_cpu_seconds_total offset 15m)
          or increase(bpfc2c_lost_cpu_seconds_total[15m])

      - record: bpfc2c:target_cpu_seconds:increase15m
        expr: |
          (bpfc2c_target_cpu_seconds_total unless bpfc2c_target_cpu_seconds_total offset 15m)
          or increase(bpfc2c_target_cpu_seconds_total[15m])

      # The estimated part of a host's CPU time that each finding costs.
      - record: bpfc2c:lost_cpu:share15m
        expr: |
          bpfc2c:lost_cpu_seconds:increase15m
          / on (job, instance) group_left () (bpfc2c:target_cpu_seconds:increase15m > 0)

      - record: bpfc2c:contended_samples:increase15m
        expr: |
          (bpfc2c_contended_samples_total unless bpfc2c_contended_samples_total offset 15m)
          or increase(bpfc2c_contended_samples_total[15m])

      - record: bpfc2c:samples:increase15m
        expr: |
          sum by (job, instance) (
            (bpfc2c_samples_total unless bpfc2c_samples_total offset 15m)
            or increase(bpfc2c_samples_total[15m]))

      # Hosts sample for different parts of the time, so compare shares and not counts.
      - record: bpfc2c:contended_samples:share15m
        expr: |
          bpfc2c:contended_samples:increase15m
          / on (job, instance) group_left () (bpfc2c:samples:increase15m > 0)

      # Where the samples give no cost, their share stands in for it.
      - alert: Bpfc2cFalseSharing
        expr: |
          sum by (job, instance, program, data) (
            bpfc2c:lost_cpu:share15m{verdict=~"false-sharing|mixed"}
            or (bpfc2c:contended_samples:share15m{verdict=~"false-sharing|mixed"}
                unless on (job, instance) bpfc2c:target_cpu_seconds:increase15m > 0)) > 0.01
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.data }} in {{ $labels.program }} is falsely shared, and takes an estimated
            {{ $value | humanizePercentage }} of the CPU time on {{ $labels.instance }}.
            The agent's /report.html says what to change.

      - alert: Bpfc2cStalled
        expr: |
          changes(bpfc2c_reports_total[1h]) == 0 and bpfc2c_reports_total offset 1h
          and bpfc2c_interval_seconds <= 1800
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} has made no report for an hour. See its log.

      - alert: Bpfc2cOverBudget
        expr: |
          rate(bpfc2c_cost_seconds_total[1h]) / bpfc2c_cpus > 1.5 * bpfc2c_overhead_budget_ratio
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: >-
            The agent on {{ $labels.instance }} takes {{ $value | humanizePercentage }} of each CPU.
            A longer --interval makes fewer reports.

      - alert: Bpfc2cDroppingSamples
        expr: |
          sum by (job, instance) (increase(bpfc2c_samples_total{fate="dropped"}[15m]))
          / bpfc2c:samples:increase15m > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            The agent on {{ $labels.instance }} drops {{ $value | humanizePercentage }} of its
            samples. Raise --map-entries.

      - alert: Bpfc2cHistoryFailing
        expr: increase(bpfc2c_history_failures_total[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} cannot save its history. Is the disk full?

      - alert: Bpfc2cSeriesOverflow
        expr: |
          increase(bpfc2c_contended_samples_total{verdict="overflow"}[15m]) > 0
          or on (job, instance) increase(bpfc2c_lost_cpu_seconds_total{verdict="overflow"}[15m]) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The agent on {{ $labels.instance }} has more findings than --max-series allows.
