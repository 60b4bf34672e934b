# promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a hang fires at once, once, and resolves
    interval: 1m
    input_series:
      - series: megatrace_hang_duration_seconds{instance="watcher", run="llm", kind="missing-call"}
        values: _ 12 72 stale
      - series: megatrace_hang_duration_seconds{instance="node1", run="llm", kind="missing-call"}
        values: _ 11 71 stale
      - series: megatrace_findings{run="llm", kind="missing-call", effect="hang"}
        values: _ 1 1 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: MegatraceHang}
      - eval_time: 1m
        alertname: MegatraceHang
        exp_alerts:
          - exp_labels: {severity: critical, run: llm, kind: missing-call}
            exp_annotations:
              summary: "llm hangs: missing-call"
              description: Ranks have been stuck for 12s. The output of megatrace watch names them.
      - {eval_time: 1m, alertname: MegatraceFault}
      - {eval_time: 3m, alertname: MegatraceHang}

  - name: a slowdown waits five minutes, and neither it nor a mismatch is a hang
    interval: 1m
    input_series:
      - series: megatrace_findings{run="llm", kind="straggler", effect="slowdown"}
        values: 1x10
      - series: megatrace_findings{run="llm", kind="mismatch", effect="fault"}
        values: 1x10
    alert_rule_test:
      - {eval_time: 4m, alertname: MegatraceSlowdown}
      - eval_time: 5m
        alertname: MegatraceSlowdown
        exp_alerts:
          - exp_labels: {severity: warning, run: llm, kind: straggler}
            exp_annotations: {summary: "llm is slowed down: straggler"}
      - eval_time: 0m
        alertname: MegatraceFault
        exp_alerts:
          - exp_labels: {severity: warning, run: llm, kind: mismatch}
            exp_annotations: {summary: "llm has a fault that does not stop it: mismatch"}
      - {eval_time: 10m, alertname: MegatraceHang}

  - name: only new loss fires
    interval: 1m
    input_series:
      - series: megatrace_lost_records_total{run="old", rank="0"}
        values: 40x6
      - series: megatrace_lost_records_total{run="llm", rank="0"}
        values: 0 0 0 9 9 9
      - series: megatrace_run_lost_records_total{run="llm"}
        values: 0 0 0 9 9 9
    alert_rule_test:
      - {eval_time: 2m, alertname: MegatraceRecordsLost}
      - eval_time: 4m
        alertname: MegatraceRecordsLost
        exp_alerts:
          - exp_labels: {severity: warning, run: llm}
            exp_annotations:
              summary: llm is losing records
              description: Raise MEGATRACE_RING_SIZE, or lower MEGATRACE_DETAIL.

  - name: a daemon that falls behind
    interval: 1m
    input_series:
      - series: megatrace_ring_fill_ratio{instance="node1", run="llm"}
        values: 0.9 0.1 0.8 0.8
      - series: megatrace_flush_delay_seconds{instance="node1", run="llm"}
        values: 2.9 2.9 4 5
      - series: megatrace_flush_window_seconds{instance="node1", run="llm"}
        values: 3x3
      - series: megatrace_kafka_up{instance="node1"}
        values: 1 0 0 0
    alert_rule_test:
      - {eval_time: 2m, alertname: MegatraceRingFilling}
      - {eval_time: 2m, alertname: MegatraceFlushLate}
      - {eval_time: 2m, alertname: MegatraceKafkaUnreachable}
      - eval_time: 3m
        alertname: MegatraceRingFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: node1, run: llm}
            exp_annotations: {summary: A queue of llm on node1 is nearly full}
      - eval_time: 3m
        alertname: MegatraceFlushLate
        exp_alerts:
          - exp_labels: {severity: warning, instance: node1, run: llm}
            exp_annotations: {summary: The logs of llm on node1 are written late}
      - eval_time: 3m
        alertname: MegatraceKafkaUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, instance: node1}
            exp_annotations: {summary: The daemon on node1 cannot publish to Kafka}

  - name: a short outage is tolerated and a long one is not
    interval: 1m
    input_series:
      - series: megatrace_watch_source_up{instance="watcher"}
        values: 0 1 1 0 0 0
      - series: megatrace_watch_held_runs{instance="watcher"}
        values: 0 1 0 0 1 1
    alert_rule_test:
      - {eval_time: 4m, alertname: MegatraceWatcherBlind}
      - eval_time: 5m
        alertname: MegatraceWatcherBlind
        exp_alerts:
          - exp_labels: {severity: critical, instance: watcher}
            exp_annotations:
              summary: The watcher on watcher would miss a hang
              description: Its standard error says what it cannot read.

  - name: a job that falls silent is an alert unless the watcher cannot hear
    interval: 1m
    input_series:
      - series: megatrace_run_heartbeat_age_seconds{instance="watcher", run="llm"}
        values: 1 2 62 122
      - series: megatrace_run_heartbeat_age_seconds{instance="watcher", run="healthy"}
        values: 1 2 1 2
      - series: megatrace_watch_source_up{instance="watcher"}
        values: 1x3
      - series: megatrace_run_heartbeat_age_seconds{instance="blind", run="llm"}
        values: 1 2 62 122
      - series: megatrace_watch_source_up{instance="blind"}
        values: 1 0 0 0
    alert_rule_test:
      - {eval_time: 2m, alertname: MegatraceJobUnheard}
      - eval_time: 3m
        alertname: MegatraceJobUnheard
        exp_alerts:
          - exp_labels: {severity: critical, instance: watcher, run: llm}
            exp_annotations:
              summary: No node of llm is heard from any more
              description: Its ranks had not ended, so its hosts or their daemons have stopped.
