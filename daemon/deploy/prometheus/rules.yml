# Alert rules for Megatrace. Load this file through rule_files; docs/metrics.md lists the series.
groups:
  - name: megatrace
    rules:
      # No "for": the finding has already waited out --stall-after. A job on one node is judged by
      # both its daemon and the watcher, and "max by" makes that one alert.
      - alert: MegatraceHang
        expr: max by (run, kind) (megatrace_hang_duration_seconds) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.run }} hangs: {{ $labels.kind }}"
          description: >-
            Ranks have been stuck for {{ $value | humanizeDuration }}.
            The output of megatrace watch names them.

      - alert: MegatraceFault
        expr: max by (run, kind) (megatrace_findings{effect="fault"}) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.run }} has a fault that does not stop it: {{ $labels.kind }}"

      - alert: MegatraceSlowdown
        expr: max by (run, kind) (megatrace_findings{effect="slowdown"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.run }} is slowed down: {{ $labels.kind }}"

      - alert: MegatraceRecordsLost
        expr: >-
          sum by (run) (increase(megatrace_lost_records_total[5m])) > 0
          or sum by (run) (increase(megatrace_run_lost_records_total[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.run }} is losing records"
          description: Raise MEGATRACE_RING_SIZE, or lower MEGATRACE_DETAIL.

      - alert: MegatraceRingFilling
        expr: megatrace_ring_fill_ratio > 0.75
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A queue of {{ $labels.run }} on {{ $labels.instance }} is nearly full"

      - alert: MegatraceFlushLate
        expr: megatrace_flush_delay_seconds > megatrace_flush_window_seconds
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The logs of {{ $labels.run }} on {{ $labels.instance }} are written late"

      - alert: MegatraceKafkaUnreachable
        expr: megatrace_kafka_up == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The daemon on {{ $labels.instance }} cannot publish to Kafka"

      # A stall is measured by heartbeats, so a job that has none left gets no finding.
      - alert: MegatraceJobUnheard
        expr: megatrace_run_heartbeat_age_seconds > 60 and ignoring (run) megatrace_watch_source_up == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No node of {{ $labels.run }} is heard from any more"
          description: Its ranks had not ended, so its hosts or their daemons have stopped.

      - alert: MegatraceWatcherBlind
        expr: megatrace_watch_source_up == 0 or megatrace_watch_held_runs > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The watcher on {{ $labels.instance }} would miss a hang"
          description: Its standard error says what it cannot read.
