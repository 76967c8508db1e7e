# Run with: promtool test rules deploy/monitoring/alerts_test.yaml
#
# Replica a leads and b stands by, unless a case says otherwise. Samples are a minute apart. Each
# check lists every alert that fires at that time, so it also shows that the others do not.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a busy, healthy pair is quiet
    interval: 1m
    input_series:
      - &a-ready {series: 'muster_ready{instance="a"}', values: 1x90}
      - &b-ready {series: 'muster_ready{instance="b"}', values: 1x90}
      - &a-leads {series: 'muster_leader{instance="a"}', values: 1x90}
      - &b-waits {series: 'muster_leader{instance="b"}', values: 0x90}
      - {series: 'muster_gangs{instance="a",phase="Waiting"}', values: 40x90}
      - {series: 'muster_gangs{instance="a",phase="Invalid"}', values: 0x90}
      - {series: 'muster_oldest_wait_seconds{instance="a"}', values: 0+60x90}
      - {series: 'muster_eviction_mode{instance="a",mode="dry-run"}', values: 1x90}
      - {series: 'muster_eviction_mode{instance="a",mode="paused"}', values: 0x90}
      - {series: 'muster_watch_lag_seconds{instance="a",resource="pods"}', values: 2x90}
      - {series: 'muster_plans_dropped_total{instance="a",reason="outdated"}', values: 0+5x90}
      - {series: 'muster_api_requests_total{instance="a",result="success"}', values: 0+100x90}
      - {series: 'muster_api_requests_total{instance="a",result="conflict"}', values: 0+50x90}
      - {series: 'muster_api_requests_total{instance="a",result="not_found"}', values: 0+50x90}
      - {series: 'muster_api_requests_total{instance="a",result="throttled"}', values: 0+2x90}
      - {series: 'muster_api_requests_total{instance="b",result="no_reply"}', values: 7x90}
      - {series: 'muster_verb_duration_seconds_bucket{instance="a",verb="filter",le="0.01"}', values: 0+99x90}
      - {series: 'muster_verb_duration_seconds_bucket{instance="a",verb="filter",le="+Inf"}', values: 0+99x90}
      - {series: 'muster_verb_duration_seconds_bucket{instance="a",verb="bind",le="20"}', values: 0+99x90}
      - {series: 'muster_verb_duration_seconds_bucket{instance="a",verb="bind",le="+Inf"}', values: 0+99x90}
      - {series: 'muster_planning_duration_seconds_bucket{instance="a",le="0.01"}', values: 0+99x90}
      - {series: 'muster_planning_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+99x90}
    promql_expr_test:
      - {expr: &ever-fired 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 90m}

  - name: what only the standby reports about gangs is ignored
    interval: 1m
    input_series:
      - *a-ready
      - *b-ready
      - *a-leads
      - *b-waits
      - {series: 'muster_partly_bound_gangs{instance="b"}', values: 1x90}
      - {series: 'muster_oldest_wait_seconds{instance="b"}', values: 20000x90}
      - {series: 'muster_gangs{instance="b",phase="Invalid"}', values: 1x90}
      - {series: 'muster_held_accelerators{instance="b",reason="repair"}', values: 8x90}
      - {series: 'muster_eviction_mode{instance="b",mode="paused"}', values: 1x90}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 90m}

  - name: a failover is quiet, even with a moment of two leaders and one of none
    interval: 1m
    input_series:
      - {series: 'muster_ready{instance="a"}', values: 1x10 0x3 1x20}
      - *b-ready
      - {series: 'muster_leader{instance="a"}', values: 1x10 0x9 0 1x12}
      - {series: 'muster_leader{instance="b"}', values: 0x9 1x9 0x13}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 30m}

  - name: two installations have a leader each
    interval: 1m
    input_series:
      - {series: 'muster_ready{namespace="x",instance="a"}', values: 1x10}
      - {series: 'muster_ready{namespace="y",instance="b"}', values: 1x10}
      - {series: 'muster_leader{namespace="x",instance="a"}', values: 1x10}
      - {series: 'muster_leader{namespace="y",instance="b"}', values: 1x10}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 10m}

  - name: one replica vanishes, and later the other
    interval: 1m
    input_series:
      - {series: 'muster_ready{instance="a"}', values: 1x19 stale}
      - {series: 'muster_ready{instance="b"}', values: 1 stale}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 24m}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="MusterAbsent"}', value: 1}]}

  - name: both replicas stand by
    interval: 1m
    input_series: [*a-ready, *b-ready, *b-waits, {series: 'muster_leader{instance="a"}', values: 0x10}]
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - {expr: *firing, eval_time: 2m, exp_samples: &inactive [{labels: '{alertname="MusterNoActiveReplica"}', value: 1}]}

  - name: a ready standby does not make up for a leader that is not
    interval: 1m
    input_series: [*b-ready, *a-leads, *b-waits, {series: 'muster_ready{instance="a"}', values: 0x10}]
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: *inactive}

  - name: both replicas lead
    interval: 1m
    input_series: [*a-ready, *b-ready, *a-leads, {series: 'muster_leader{instance="b"}', values: 1x10}]
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="MusterSeveralLeaders"}', value: 1}]}

  - name: the standby is not ready
    interval: 1m
    input_series: [*a-ready, *a-leads, *b-waits, {series: 'muster_ready{instance="b"}', values: 0x10}]
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - {expr: *firing, eval_time: 10m, exp_samples: [{labels: '{alertname="MusterReplicaNotReady"}', value: 1}]}

  - name: a watch is late briefly, and then for good
    interval: 1m
    input_series:
      - *a-ready
      - {series: 'muster_watch_lag_seconds{instance="a",resource="pods"}', values: 0 30 90 0x6 20+60x10}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 14m}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="MusterWatchLagging"}', value: 1}]}

  - name: an API of groups or devices that fails, and not one that is absent
    interval: 1m
    input_series:
      - *a-ready
      - {series: 'muster_group_api{instance="a",resource="a",state="absent"}', values: 1x20}
      - {series: 'muster_group_api{instance="a",resource="b",state="failing"}', values: 0 1 1 0x6 1x10}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 14m}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="MusterGroupAPIFailing"}', value: 1}]}

  - name: successful reads do not hide failed writes
    interval: 1m
    input_series:
      - *a-ready
      - {series: 'muster_api_requests_total{instance="a",method="GET",result="success"}', values: 0+900x20}
      - {series: 'muster_api_requests_total{instance="a",method="POST",result="success"}', values: 0+90x20}
      - {series: 'muster_api_requests_total{instance="a",method="POST",result="refused"}', values: 0+10x20}
      - {series: 'muster_api_requests_total{instance="b",method="POST",result="success"}', values: 0+900x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="MusterAPIErrors"}', value: 1}]}
    alert_rule_test:
      - alertname: MusterAPIErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, method: POST}
            exp_annotations:
              summary: Muster's requests to the API server are failing.
              description: 10% of POST requests from a fail or are throttled.

  - name: filter calls and planning are slow
    interval: 1m
    input_series:
      - *a-ready
      - {series: 'muster_verb_duration_seconds_bucket{instance="a",verb="filter",le="0.25"}', values: 0+90x20}
      - {series: 'muster_verb_duration_seconds_bucket{instance="a",verb="filter",le="1"}', values: 0+100x20}
      - {series: 'muster_verb_duration_seconds_bucket{instance="a",verb="filter",le="+Inf"}', values: 0+100x20}
      - {series: 'muster_planning_duration_seconds_bucket{instance="a",le="0.25"}', values: 0+90x20}
      - {series: 'muster_planning_duration_seconds_bucket{instance="a",le="1"}', values: 0+100x20}
      - {series: 'muster_planning_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="MusterSlowCallbacks"}', value: 1}
          - {labels: '{alertname="MusterSlowPlanning"}', value: 1}

  - name: a partly bound gang makes one alert, whose wait a failover does not restart
    interval: 1m
    input_series:
      - *a-ready
      - *b-ready
      - {series: 'muster_leader{instance="a"}', values: 1x9 0x20}
      - {series: 'muster_leader{instance="b"}', values: 0x9 1x20}
      - {series: 'muster_partly_bound_gangs{instance="a"}', values: 1x19 0x5}
      - {series: 'muster_partly_bound_gangs{instance="b"}', values: 1x19 0x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="MusterGangPartlyBound"}', value: 1}]}
      - {expr: *firing, eval_time: 20m}

  - name: one gang waits for long, and another is invalid
    interval: 1m
    input_series:
      - *a-ready
      - *a-leads
      - {series: 'muster_oldest_wait_seconds{instance="a"}', values: 13830+60x20}
      - {series: 'muster_gangs{instance="a",phase="Invalid"}', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="MusterGangWaitingLong"}', value: 1}
          - {labels: '{alertname="MusterGangInvalid"}', value: 1}

  - name: room is held for one repair, and later for one reason after another
    interval: 1m
    input_series:
      - *a-ready
      - *a-leads
      - {series: 'muster_held_accelerators{instance="a",reason="repair"}', values: 8x10 0x8 8x14 0x20}
      - {series: 'muster_held_accelerators{instance="a",reason="commit"}', values: 0x34 8x20}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 49m}
      - {expr: *firing, eval_time: 50m, exp_samples: [{labels: '{alertname="MusterCapacityHeldIdle"}', value: 1}]}

  - name: a reservation lasts for an hour, and then lapses
    interval: 1m
    input_series:
      - *a-ready
      - *a-leads
      - {series: 'muster_held_accelerators{instance="a",reason="reservation"}', values: 64x59 0x30}
      - {series: 'muster_reservations_lapsed_total{instance="a"}', values: 0x59 1x30}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 59m}
      - {expr: *firing, eval_time: 60m, exp_samples: [{labels: '{alertname="MusterReservationLapsed"}', value: 1}]}
      - {expr: *firing, eval_time: 80m}

  - name: plans fail in one burst, and later every four minutes
    interval: 1m
    input_series:
      - *a-ready
      - {series: 'muster_plans_dropped_total{instance="a",reason="refused"}', values: 0x9 9x80}
      - {series: 'muster_plans_dropped_total{instance="a",reason="stalled"}', values: 0x39 1x3 2x3 3x3 4x3 5x3 6x3 7x3 8x3}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 50m}
      - {expr: *firing, eval_time: 70m, exp_samples: [{labels: '{alertname="MusterPlansFailing"}', value: 1}]}

  - name: single incidents fire at once and pass, and a restart is none
    interval: 1m
    input_series:
      - *a-ready
      - {series: 'muster_commits_undone_total{instance="a"}', values: 3x4 0x4 1x30}
      - {series: 'muster_preemptions_blocked_total{instance="a"}', values: 3x4 0x4 1x30}
      - {series: 'muster_pdb_violations_total{instance="a"}', values: 3x4 0x4 1x30}
    promql_expr_test:
      - {expr: *ever-fired, eval_time: 9m}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MusterCommitUndone"}', value: 1}
          - {labels: '{alertname="MusterPreemptionBlocked"}', value: 1}
          - {labels: '{alertname="MusterDisruptionBudgetViolated"}', value: 1}
      - {expr: *firing, eval_time: 26m}

  - name: a pause is forgotten
    interval: 1m
    input_series: [*a-ready, *a-leads, {series: 'muster_eviction_mode{instance="a",mode="paused"}', values: 1x60}]
    promql_expr_test:
      - {expr: *firing, eval_time: 59m}
      - {expr: *firing, eval_time: 60m, exp_samples: [{labels: '{alertname="MusterEvictionsPaused"}', value: 1}]}
