# promtool test rules deploy/alerts.test.yaml
# Each test lists all that fires at a time, so it also shows what stays quiet.
rule_files: [chart/alerts.yaml]
tests:
  - name: a stop fires at once, lasts through a restart, and ends after the reset
    interval: 1m
    input_series:
      - series: rollgate_subject_halted_since_seconds{pod="old", policy="rebaseline", subject="kernel", state="stopped"}
        values: _ _ 100x3 stale
      - series: rollgate_subject_halted_since_seconds{pod="new", policy="rebaseline", subject="kernel", state="stopped"}
        values: _x7 100x3 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: RollgateSubjectStopped}
      - &stopped
        eval_time: 2m
        alertname: RollgateSubjectStopped
        exp_alerts:
          - exp_labels: {severity: warning, policy: rebaseline, subject: kernel, state: stopped}
            exp_annotations:
              summary: rebaseline kernel is stopped
              runbook_url: https://rollgate.example/docs/on-call.md#rollgatesubjectstopped
      - {<<: *stopped, eval_time: 6m}
      - {<<: *stopped, eval_time: 7m}
      - {eval_time: 14m, alertname: RollgateSubjectStopped}

  - name: a subject that frees itself within minutes raises nothing
    interval: 1m
    input_series:
      - series: rollgate_subject_halted_since_seconds{policy="supersession", subject="brief", state="stuck"}
        values: 1 1 stale
      - series: rollgate_subject_halted_since_seconds{policy="rebaseline", subject="long", state="stuck"}
        values: 1x10
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
      - expr: count by (alertname, subject) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="RollgateSubjectStuck", subject="long"}', value: 1}

  - name: the signals speak only for subjects that the gauges lack
    interval: 1m
    input_series:
      - {series: 'rollgate_rollout_stopped_total{job="decides"}', values: 0+5x20}
      - {series: 'rollgate_registration_stuck_total{job="decides"}', values: 0+1x20}
      - {series: 'rollgate_request_unanswered_total{job="decides"}', values: 0+5x20}
      - {series: 'rollgate_subjects{job="decides", policy="rebaseline", state="stopped"}', values: 0x20}
      - {series: 'rollgate_rollout_stopped_total{job="applies"}', values: 0+5x12 60x8}
      - {series: 'rollgate_subjects{job="applies", policy="rebaseline", state="stopped"}', values: 1x12 0x8}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="RollgateDecideHalted", job="decides"}', value: 3}

  - name: one event is enough, and its alert ends by itself
    interval: 1m
    input_series:
      - {series: rollgate_unbounded_failure_total, values: 0x9 1x40}
      - {series: 'rollgate_auto_rollbacks_total{policy="rebaseline"}', values: 0x9 1x40}
      - {series: 'rollgate_errors_total{policy="rebaseline", kind="fault"}', values: 0x9 1x40}
      - {series: 'rollgate_guard_refusals_total{policy="rebaseline", rule="rebaseline.within_budget"}', values: _x10 1x40}
      - {series: 'rollgate_guard_refusals_total{policy="rebaseline", rule="one_node_per_rack"}', values: _x10 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: count by (alertname, rule) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="RollgateUnboundedFailure"}', value: 1}
          - {labels: '{alertname="RollgateRolledBack"}', value: 1}
          - {labels: '{alertname="RollgateFaults"}', value: 1}
          - {labels: '{alertname="RollgateGuardRefuses", rule="rebaseline.within_budget"}', value: 1}
          - {labels: '{alertname="RollgateTeamRulesRefuse", rule="one_node_per_rack"}', value: 1}
      - {expr: *firing, eval_time: 45m}

  - name: refusals that go on keep their alert
    interval: 1m
    input_series:
      - {series: 'rollgate_guard_refusals_total{policy="rebaseline", rule="one_node_per_rack"}', values: 1+1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RollgateTeamRulesRefuse"}', value: 1}

  - name: a server's troubles fire once they have lasted
    interval: 1m
    input_series:
      - {series: 'rollgate_store_up{job="a"}', values: 0x20}
      - {series: 'rollgate_missing_plugins{job="a"}', values: 1x20}
      - {series: 'rollgate_stale_plugins{job="a"}', values: 1x20}
      - {series: 'rollgate_errors_total{job="a", kind="unavailable"}', values: 0+3x20}
      - {series: 'rollgate_refused_files{job="refused"}', values: 1x20}
      - {series: 'rollgate_inactive_files{job="refused"}', values: 0x20}
      - {series: 'rollgate_refused_files{job="replaced"}', values: 0x20}
      - {series: 'rollgate_inactive_files{job="replaced"}', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="RollgateStoreDown", job="a"}', value: 1}
          - {labels: '{alertname="RollgateNoPlugin", job="a"}', value: 1}
          - {labels: '{alertname="RollgateStalePlugin", job="a"}', value: 1}
          - {labels: '{alertname="RollgateUnavailable", job="a"}', value: 1}
          - {labels: '{alertname="RollgateFileRefused", job="refused"}', value: 1}
          - {labels: '{alertname="RollgateFileInactive", job="replaced"}', value: 1}

  - name: a cluster lags on although what it should run changes
    interval: 1m
    input_series:
      - {series: 'rollgate_declaration_lag{job="behind", file="f", declared="v2", running="v1"}', values: 1x9 stale}
      - {series: 'rollgate_declaration_lag{job="behind", file="f", declared="v3", running="v1"}', values: _x10 1x10}
      - {series: 'rollgate_declaration_lag{job="follows", file="f", declared="v3", running="v3"}', values: 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="RollgateDeclarationLags", job="behind"}', value: 1}

  - name: a server that is gone is missed, and one that was replaced is not
    interval: 1m
    input_series:
      - {series: 'rollgate_store_up{job="gone", pod="old"}', values: 1x4 stale}
      - {series: 'rollgate_store_up{job="replaced", pod="old"}', values: 1x4 stale}
      - {series: 'rollgate_store_up{job="replaced", pod="new"}', values: _x7 1x10}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RollgateDown", job="gone"}', value: 1}
