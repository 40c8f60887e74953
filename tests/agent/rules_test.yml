# For `promtool test rules`: a well host, one with every fault, one with a single burst,
# one whose costly stores get no samples, and one whose many samples cost little.
rule_files: [../../tools/package/prometheus-rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'bpfc2c_samples_total{instance="well",fate="private"}', values: 0+1000x150}
      - {series: 'bpfc2c_samples_total{instance="well",fate="dropped"}', values: 0+1x150}
      - series: 'bpfc2c_contended_samples_total{instance="well",verdict="true-sharing",data="n"}'
        values: 0+500x150
      - series: 'bpfc2c_contended_samples_total{instance="well",verdict="false-sharing",data="a"}'
        values: 0+5x150
      - {series: 'bpfc2c_contended_samples_total{instance="well",verdict="overflow"}', values: 0x150}
      - {series: 'bpfc2c_reports_total{instance="well"}', values: 0+1x150}
      - {series: 'bpfc2c_interval_seconds{instance="well"}', values: 60x150}
      - {series: 'bpfc2c_cost_seconds_total{instance="well"}', values: 0+0.6x150}
      - {series: 'bpfc2c_cpus{instance="well"}', values: 4x150}
      - {series: 'bpfc2c_overhead_budget_ratio{instance="well"}', values: 0.0025x150}
      - {series: 'bpfc2c_history_failures_total{instance="well"}', values: 3x150}

      - {series: 'bpfc2c_samples_total{instance="ill",fate="private"}', values: 0+900x150}
      - {series: 'bpfc2c_samples_total{instance="ill",fate="dropped"}', values: 0+100x150}
      - series: 'bpfc2c_contended_samples_total{instance="ill",verdict="mixed",data="a"}'
        values: 0+50x150
      - {series: 'bpfc2c_contended_samples_total{instance="ill",verdict="overflow"}', values: 0+1x150}
      - {series: 'bpfc2c_reports_total{instance="ill"}', values: 7x150}
      - {series: 'bpfc2c_interval_seconds{instance="ill"}', values: 60x150}
      - {series: 'bpfc2c_cost_seconds_total{instance="ill"}', values: 0+1.2x150}
      - {series: 'bpfc2c_cpus{instance="ill"}', values: 4x150}
      - {series: 'bpfc2c_overhead_budget_ratio{instance="ill"}', values: 0.0025x150}
      - {series: 'bpfc2c_history_failures_total{instance="ill"}', values: 0+1x150}

      - {series: 'bpfc2c_samples_total{instance="burst",fate="private"}', values: 0+1000x150}
      - series: 'bpfc2c_contended_samples_total{instance="burst",verdict="false-sharing",data="a"}'
        values: _x100 750x50

      - {series: 'bpfc2c_samples_total{instance="stores",fate="private"}', values: 0+1000x150}
      - {series: 'bpfc2c_target_cpu_seconds_total{instance="stores"}', values: 0+240x150}
      - series: 'bpfc2c_contended_samples_total{instance="stores",verdict="false-sharing",data="a.x"}'
        values: 0+0x150
      - series: 'bpfc2c_lost_cpu_seconds_total{instance="stores",verdict="false-sharing",data="a"}'
        values: 0+60x150

      - {series: 'bpfc2c_samples_total{instance="cheap",fate="private"}', values: 0+1000x150}
      - {series: 'bpfc2c_target_cpu_seconds_total{instance="cheap"}', values: 0+240x150}
      - series: 'bpfc2c_contended_samples_total{instance="cheap",verdict="false-sharing",data="a.x"}'
        values: 0+190x150
      - series: 'bpfc2c_lost_cpu_seconds_total{instance="cheap",verdict="false-sharing",data="a"}'
        values: 0+1x150
    promql_expr_test:
      - expr: count by (instance, alertname) (ALERTS{alertstate="firing"})
        eval_time: 150m
        exp_samples:
          - {labels: '{instance="ill",alertname="Bpfc2cFalseSharing"}', value: 1}
          - {labels: '{instance="ill",alertname="Bpfc2cStalled"}', value: 1}
          - {labels: '{instance="ill",alertname="Bpfc2cOverBudget"}', value: 1}
          - {labels: '{instance="ill",alertname="Bpfc2cDroppingSamples"}', value: 1}
          - {labels: '{instance="ill",alertname="Bpfc2cHistoryFailing"}', value: 1}
          - {labels: '{instance="ill",alertname="Bpfc2cSeriesOverflow"}', value: 1}
          - {labels: '{instance="stores",alertname="Bpfc2cFalseSharing"}', value: 1}
      - expr: sum(bpfc2c:lost_cpu:share15m{instance="stores"})
        eval_time: 150m
        exp_samples: [{labels: '{}', value: 0.25}]
      - expr: sum(bpfc2c:contended_samples:share15m{instance="burst"})
        eval_time: 105m
        exp_samples: [{labels: '{}', value: 0.05}]
