# A plain Prometheus rule file. docs/operations.md says what to do about each alert.
# Every replica reports the same cluster, so its gauges are combined by max or min, never summed.
groups:
  - name: reberth
    rules:
      - alert: ReberthServerDown
        expr: up{job=~"reberth-(controller|extender)-metrics"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} does not answer scrapes."
      - alert: ReberthCacheStale
        expr: reberth_cache_age_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} has lost its watch of pods or nodes."
      - alert: ReberthPodsStayGated
        expr: min(reberth_gated_pods) > 0 unless sum(increase(reberth_moves_total[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods are behind Reberth's scheduling gate, and no move is ending."
      - alert: ReberthGPUsFragmented
        expr: min by (resource) (reberth_waiting_pods{cause="fragmented"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} pods wait for {{ $labels.resource }}: enough is free, but not on one node."
  - name: reberth-controller
    rules:
      - alert: ReberthNoLeader
        expr: absent(reberth_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No controller leads, so no drain goes on and no gate is lifted.
      - alert: ReberthDrainFailed
        expr: sum by (kind) (increase(reberth_drains_total{outcome="Failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} stopped after it had begun.
      - alert: ReberthDrainStalled
        expr: >-
          sum by (kind) (reberth_drains_active{phase=~"Reserving|Moving"}) > 0
          unless sum by (kind) (increase(reberth_moves_total[15m])) > 0
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} is under way, and no move has ended for an hour.
      - alert: ReberthGangStaysStopped
        expr: max(reberth_gang_stopped_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: A gang was stopped {{ $value | humanizeDuration }} ago to move it, and does not run again yet.
      - alert: ReberthHeldRoomLost
        expr: sum by (kind) (increase(reberth_held_room_lost_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A pod moved by a {{ $labels.kind }} lost the room that was held for it.
      - alert: ReberthRolloutFailed
        expr: max(reberth_rollouts{phase="Failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: A NodeRollout has failed, and services no more nodes.
      - alert: ReberthRepairBreakerOpen
        expr: max(reberth_repair_open_breakers) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Too many nodes look unhealthy, so a RepairPolicy drains none.
      - alert: ReberthUnhealthyNodeKeepsPods
        expr: max(avg_over_time(reberth_repair_undrained_nodes[5m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: A RepairPolicy cannot move every pod off an unhealthy node.
      - alert: ReberthEvictionsFallBack
        expr: sum(increase(reberth_eviction_decisions_total{decision="fell_back"}[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: Another tool's evictions passed with no room held. The Events EvictionAllowed say why.
  - name: reberth-scheduler
    rules:
      - alert: ReberthExtenderAbsent
        expr: absent(reberth_extender_binds_total)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No extender answers, so the reberth scheduler places no GPU pod.
      - alert: ReberthExtenderSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (verb, le) (rate(reberth_extender_verb_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One call of {{ $labels.verb }} in a hundred takes over a second.
      - alert: ReberthBindsFailing
        expr: >-
          sum(rate(reberth_extender_binds_total{outcome="failed"}[10m]))
          / sum(rate(reberth_extender_binds_total[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the extender's binds fail."
