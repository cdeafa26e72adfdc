# Prometheus rules for Rollgate. The chart ships them, and a plain Prometheus takes this file under `rule_files`.
# Most drop `instance` and `pod`, so that replicas and restarts raise one alert between them.
groups:
  - name: rollgate-subjects
    rules:
      # Two minutes of the past bridge a restart, so that the alert does not resolve and fire again.
      - alert: RollgateSubjectStopped
        expr: max without (instance, pod) (max_over_time(rollgate_subject_halted_since_seconds{state="stopped"}[2m]))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.policy }} {{ $labels.subject }} is stopped"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatesubjectstopped

      - alert: RollgateSubjectStuck
        expr: max without (instance, pod) (max_over_time(rollgate_subject_halted_since_seconds{state="stuck"}[2m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.policy }} {{ $labels.subject }} is stuck"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatesubjectstuck

      # A controller that calls `decide` has no subjects in the gauges. Its decisions still raise signals.
      - alert: RollgateDecideHalted
        expr: |
          sum without (instance, pod) (rate(rollgate_rollout_stopped_total[5m])) > 0
          unless max without (instance, pod, policy, state) (rollgate_subjects{policy="rebaseline", state="stopped"}) > 0
        for: 10m
        labels: {severity: warning, policy: rebaseline}
        annotations:
          summary: "A rollout is stopped"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatedecidehalted

      - alert: RollgateDecideHalted
        expr: |
          sum without (instance, pod) (rate(rollgate_registration_stuck_total[5m])) > 0
          unless max without (instance, pod, policy, state) (rollgate_subjects{policy="supersession", state="stuck"}) > 0
        for: 10m
        labels: {severity: warning, policy: supersession}
        annotations:
          summary: "The Gateway leaves registrations unanswered"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatedecidehalted

      - alert: RollgateDecideHalted
        expr: |
          sum without (instance, pod) (rate(rollgate_request_unanswered_total[5m])) > 0
          unless max without (instance, pod, policy, state) (rollgate_subjects{policy="revert-gate", state="stuck"}) > 0
        for: 10m
        labels: {severity: warning, policy: revert-gate}
        annotations:
          summary: "An engine leaves a request unanswered"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatedecidehalted

      - alert: RollgateUnboundedFailure
        expr: sum without (instance, pod) (increase(rollgate_unbounded_failure_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "A batch failed in a rollout that nothing would stop"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgateunboundedfailure

  - name: rollgate-plugins
    rules:
      - alert: RollgateFaults
        expr: sum without (instance, pod, kind) (increase(rollgate_errors_total{kind="fault"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Calls of {{ $labels.policy }} end in a fault"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatefaults

      # The guard's rule ids have a dot, and a team's have none. A rule's series begins with its first refusal,
      # which `increase` alone would miss.
      - alert: RollgateGuardRefuses
        expr: |
          sum without (instance, pod) (
            increase(rollgate_guard_refusals_total{rule=~".*[.].*"}[5m]) > 0
            or rollgate_guard_refusals_total{rule=~".*[.].*"} unless rollgate_guard_refusals_total{rule=~".*[.].*"} offset 5m
          )
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.policy }} plugin breaks {{ $labels.rule }}"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgateguardrefuses

      - alert: RollgateTeamRulesRefuse
        expr: |
          sum without (instance, pod) (
            increase(rollgate_guard_refusals_total{rule!~".*[.].*"}[5m]) > 0
            or rollgate_guard_refusals_total{rule!~".*[.].*"} unless rollgate_guard_refusals_total{rule!~".*[.].*"} offset 5m
          )
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.policy }} plugin breaks the team's rule {{ $labels.rule }}"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgateteamrulesrefuse

      - alert: RollgateRolledBack
        expr: sum without (instance, pod) (increase(rollgate_auto_rollbacks_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A new version for {{ $labels.policy }} was rolled back"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgaterolledback

      - alert: RollgateNoPlugin
        expr: rollgate_missing_plugins > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A policy has no plugin that can decide on {{ $labels.instance }}"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatenoplugin

      - alert: RollgateStalePlugin
        expr: rollgate_stale_plugins > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The active plugin does not load on {{ $labels.instance }}"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatestaleplugin

      - alert: RollgateDeclarationLags
        expr: max without (instance, pod, declared, running) (rollgate_declaration_lag) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "What {{ $labels.file }} declares does not run"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatedeclarationlags

      - alert: RollgateFileRefused
        expr: max without (instance, pod) (rollgate_refused_files) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The gate refused a file of the plugin folder"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatefilerefused

      - alert: RollgateFileInactive
        expr: max without (instance, pod) (rollgate_inactive_files) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A file of the plugin folder is not the active version"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatefileinactive

  - name: rollgate-server
    rules:
      # A job that has reported within a day, and now has no server that does.
      - alert: RollgateDown
        expr: max without (instance, pod) (max_over_time(rollgate_store_up[1d])) unless max without (instance, pod) (rollgate_store_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No Rollgate of {{ $labels.job }} can be scraped"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatedown

      - alert: RollgateStoreDown
        expr: rollgate_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} is down"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgatestoredown

      - alert: RollgateUnavailable
        expr: sum without (instance, pod, kind, policy) (rate(rollgate_errors_total{kind="unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls are turned away"
          runbook_url: https://rollgate.example/docs/on-call.md#rollgateunavailable
