# For `promtool test rules`.
rule_files: [../../../charts/reberth/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a failover is quiet, and a lasting lack of a leader is not
    interval: 1m
    input_series:
      - {series: 'reberth_leader{pod="a"}', values: 1x5 0x30}
      - {series: 'reberth_leader{pod="b"}', values: 0x6 1x9 0x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: ReberthNoLeader}
      - eval_time: 25m
        alertname: ReberthNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No controller leads, so no drain goes on and no gate is lifted."}
  - name: the first failure and the first loss of room fire, and a refusal does not
    interval: 1m
    input_series:
      - {series: 'reberth_drains_total{kind="NodeDrain",outcome="Refused"}', values: 0+1x40}
      - {series: 'reberth_drains_total{kind="NodeDrain",outcome="Failed"}', values: 0x10 1x30}
      - {series: 'reberth_held_room_lost_total{kind="NodeDrain"}', values: 0x10 1x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: ReberthDrainFailed}
      - eval_time: 12m
        alertname: ReberthDrainFailed
        exp_alerts:
          - exp_labels: {severity: warning, kind: NodeDrain}
            exp_annotations: {summary: A NodeDrain stopped after it had begun.}
      - eval_time: 12m
        alertname: ReberthHeldRoomLost
        exp_alerts:
          - exp_labels: {severity: warning, kind: NodeDrain}
            exp_annotations: {summary: A pod moved by a NodeDrain lost the room that was held for it.}
      - {eval_time: 30m, alertname: ReberthDrainFailed}
  - name: a long drain is quiet while moves end
    interval: 1m
    input_series:
      - {series: 'reberth_drains_active{kind="NodeDrain",phase="Moving"}', values: 1x130}
      - {series: 'reberth_moves_total{kind="NodeDrain",outcome="Done"}', values: 0+1x60 60x70}
      - {series: reberth_gated_pods, values: 2x130}
    alert_rule_test:
      - {eval_time: 60m, alertname: ReberthDrainStalled}
      - {eval_time: 60m, alertname: ReberthPodsStayGated}
      - eval_time: 125m
        alertname: ReberthDrainStalled
        exp_alerts:
          - exp_labels: {severity: warning, kind: NodeDrain}
            exp_annotations: {summary: "A NodeDrain is under way, and no move has ended for an hour."}
      - eval_time: 95m
        alertname: ReberthPodsStayGated
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "2 pods are behind Reberth's scheduling gate, and no move is ending."}
  - name: a gang's restart is quiet unless it lasts, whichever replica leads
    interval: 1m
    input_series:
      - {series: 'reberth_gang_stopped_seconds{pod="a"}', values: 0+60x5 0x4 0+60x20 0x10}
      - {series: 'reberth_gang_stopped_seconds{pod="b"}', values: 0x45}
    alert_rule_test:
      - {eval_time: 5m, alertname: ReberthGangStaysStopped}
      - eval_time: 31m
        alertname: ReberthGangStaysStopped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A gang was stopped 20m 0s ago to move it, and does not run again yet."}
      - {eval_time: 35m, alertname: ReberthGangStaysStopped}
  - name: an open breaker fires, and so do evictions that fell back
    interval: 1m
    input_series:
      - {series: 'reberth_repair_open_breakers{pod="leader"}', values: 0x4 1x5 0x5}
      - {series: 'reberth_repair_open_breakers{pod="follower"}', values: 0x15}
      - {series: 'reberth_eviction_decisions_total{decision="fell_back"}', values: 0x4 3x10}
      - {series: 'reberth_eviction_decisions_total{decision="postponed"}', values: 0+9x15}
    alert_rule_test:
      - {eval_time: 4m, alertname: ReberthRepairBreakerOpen}
      - {eval_time: 4m, alertname: ReberthEvictionsFallBack}
      - eval_time: 8m
        alertname: ReberthRepairBreakerOpen
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Too many nodes look unhealthy, so a RepairPolicy drains none."}
      - eval_time: 8m
        alertname: ReberthEvictionsFallBack
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: Another tool's evictions passed with no room held. The Events EvictionAllowed say why.
      - {eval_time: 13m, alertname: ReberthRepairBreakerOpen}
  - name: pods that stay on an unhealthy node fire, also across a retry
    interval: 1m
    input_series:
      - {series: 'reberth_repair_undrained_nodes{pod="leader"}', values: 1x5 0 1x30}
    alert_rule_test:
      - {eval_time: 15m, alertname: ReberthUnhealthyNodeKeepsPods}
      - eval_time: 22m
        alertname: ReberthUnhealthyNodeKeepsPods
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A RepairPolicy cannot move every pod off an unhealthy node.}
  - name: a failed rollout fires until it goes on
    interval: 1m
    input_series:
      - {series: 'reberth_rollouts{phase="Failed"}', values: 0 0 1 1 0}
      - {series: 'reberth_rollouts{phase="Running"}', values: 1 1 0 0 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: ReberthRolloutFailed}
      - eval_time: 3m
        alertname: ReberthRolloutFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A NodeRollout has failed, and services no more nodes."}
      - {eval_time: 4m, alertname: ReberthRolloutFailed}
  - name: only the replica that lost its watch is named
    interval: 1m
    input_series:
      - {series: 'reberth_cache_age_seconds{pod="a"}', values: 4x20}
      - {series: 'reberth_cache_age_seconds{pod="b"}', values: 0+60x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: ReberthCacheStale
        exp_alerts:
          - exp_labels: {severity: warning, pod: b}
            exp_annotations: {summary: b has lost its watch of pods or nodes.}
  - name: a slow verb and failing binds fire
    interval: 1m
    input_series:
      - {series: 'reberth_extender_verb_duration_seconds_bucket{verb="bind",le="1.0"}', values: 0+5x30}
      - {series: 'reberth_extender_verb_duration_seconds_bucket{verb="bind",le="2.5"}', values: 0+10x30}
      - {series: 'reberth_extender_verb_duration_seconds_bucket{verb="bind",le="+Inf"}', values: 0+10x30}
      - {series: 'reberth_extender_binds_total{outcome="bound"}', values: 0+5x30}
      - {series: 'reberth_extender_binds_total{outcome="failed"}', values: 0+5x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: ReberthExtenderAbsent}
      - eval_time: 20m
        alertname: ReberthExtenderSlow
        exp_alerts:
          - exp_labels: {severity: warning, verb: bind}
            exp_annotations: {summary: One call of bind in a hundred takes over a second.}
      - eval_time: 20m
        alertname: ReberthBindsFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 50% of the extender's binds fail.}
