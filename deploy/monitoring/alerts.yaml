# Prometheus rules for Muster. docs/troubleshooting.md says what to do about each.
#
# Replicas with the same `job` and `namespace` labels are one installation. A standby sees the same
# gangs but decides nothing, so gauges about gangs are read from the leader only, and then freed of
# its name so that a failover does not make a new alert.
groups:
  - name: muster.service
    rules:
      - alert: MusterAbsent
        expr: absent(muster_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus can scrape no replica of Muster.
          description: Pods that name its scheduler may be staying Pending. Check Muster's pods.
      - alert: MusterNoActiveReplica
        expr: max by (job, namespace) (muster_leader * muster_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Muster both leads and is ready.
          description: Its pods are not being scheduled. Read /readyz and check the Lease.
      - alert: MusterSeveralLeaders
        expr: sum by (job, namespace) (muster_leader) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: More than one replica of Muster leads.
          description: They can promise the same room twice. Every replica needs the same --follow-lease.
      - alert: MusterReplicaNotReady
        expr: muster_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A replica of Muster is not ready.
          description: "{{ $labels.instance }} can neither act nor take over. Its /readyz names the cause."
      - alert: MusterWatchLagging
        expr: muster_watch_lag_seconds > 15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Muster's view of the cluster is behind.
          description: "The watch of {{ $labels.resource }} on {{ $labels.instance }} is down or late."
      - alert: MusterGroupAPIFailing
        expr: muster_group_api{state="failing"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Muster cannot read one kind of group, or of object for devices.
          description: "{{ $labels.instance }} goes without {{ $labels.resource }}; its log says what that stops."
      - alert: MusterAPIErrors
        # By replica and method, or the constant reads of the Lease would dilute failed writes.
        expr: |
          sum without (result) (
            rate(muster_api_requests_total{result!~"success|not_found|conflict"}[5m]))
          / sum without (result) (rate(muster_api_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Muster's requests to the API server are failing.
          description: "{{ $value | humanizePercentage }} of {{ $labels.method }} requests from {{ $labels.instance }} fail or are throttled."
      - alert: MusterSlowCallbacks
        # Bind is left out: it is parked on purpose.
        expr: |
          histogram_quantile(0.99, sum by (job, namespace, verb, le) (
            rate(muster_verb_duration_seconds_bucket{verb!="bind"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Muster answers kube-scheduler slowly.
          description: "Every pod waits behind these {{ $labels.verb }} calls. Check Muster's CPU."
      - alert: MusterSlowPlanning
        expr: |
          histogram_quantile(0.99,
            rate(muster_planning_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Muster's rounds of planning are slow.
          description: "{{ $labels.instance }} answers no call during a round. Check its CPU."

  - name: muster.gangs
    rules:
      - alert: MusterGangPartlyBound
        expr: max by (job, namespace) (muster_partly_bound_gangs and muster_leader == 1) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A gang runs with fewer members than its minimum.
          description: Its accelerators are probably doing no useful work. Find it with `muster status -A`.
      - alert: MusterGangWaitingLong
        expr: max by (job, namespace) (muster_oldest_wait_seconds and muster_leader == 1) > 14400
        for: 5m
        labels: {severity: info}
        annotations:
          summary: A gang has waited for more than four hours.
          description: Find it with `muster status -A`, and ask `muster explain` what it lacks.
      - alert: MusterGangInvalid
        expr: max by (job, namespace) (muster_gangs{phase="Invalid"} and ignoring (phase) muster_leader == 1) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: A gang cannot start until its owner corrects it.
          description: "`muster status -A` shows what is wrong with it."
      - alert: MusterCapacityHeldIdle
        # A reservation is meant to last for hours, and most of its room is in use.
        expr: sum by (job, namespace) (muster_held_accelerators{reason!="reservation"} and ignoring (reason) muster_leader == 1) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Accelerators have been held for unbound pods for half an hour.
          description: The label `reason` of muster_held_accelerators says what they are held for.
      - alert: MusterReservationLapsed
        expr: sum by (job, namespace) (increase(muster_reservations_lapsed_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Room was kept idle for a gang that then could not start.
          description: The event ReservationLapsed names it, and `muster explain` the pods in its way.
      - alert: MusterPlansFailing
        expr: sum by (job, namespace) (increase(muster_plans_dropped_total{reason=~"refused|stalled"}[15m])) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: kube-scheduler keeps refusing or ignoring Muster's plans.
          description: Look for "kube-scheduler" in the reasons that `muster status -A` shows.
      - alert: MusterCommitUndone
        expr: sum by (job, namespace) (increase(muster_commits_undone_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A gang could be bound only in part, and was rolled back.
          description: The event CommitUndone names it.

  - name: muster.evictions
    rules:
      - alert: MusterPreemptionBlocked
        expr: sum by (job, namespace) (increase(muster_preemptions_blocked_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Pods were evicted for a gang that could not use their room.
          description: That gang evicts nothing more. See its event PreemptionBlocked.
      - alert: MusterDisruptionBudgetViolated
        expr: sum by (job, namespace) (increase(muster_pdb_violations_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A preemption went beyond a PodDisruptionBudget.
          description: No other choice made room. --pdb-mode strict forbids this.
      - alert: MusterEvictionsPaused
        expr: max by (job, namespace) (muster_eviction_mode{mode="paused"} and ignoring (mode) muster_leader == 1) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Evictions have been paused for an hour.
          description: Urgent work cannot preempt, and incomplete commits are not undone.
