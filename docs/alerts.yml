# Example Prometheus rules for Updraft's /metrics, scraped as the job "updraft".
groups:
  - name: updraft
    rules:
      - alert: UpdraftDown
        expr: up{job="updraft"} == 0 or updraft_state{state=~"broken|stopped"} == 1
        for: 5m
        labels: { severity: page }
        annotations: { summary: "Updraft is not working. Run `updraft status`." }
      - alert: UpdraftFault
        expr: updraft_fault == 1
        for: 30m
        annotations: { summary: "{{ $labels.part }} is at fault." }
      - alert: UpdraftLagging
        expr: updraft_lag_seconds > updraft_poll_interval_seconds + 600
        for: 5m
        annotations: { summary: "The {{ $labels.kind }}s of {{ $labels.community }} are not being read." }
      - alert: UpdraftMissedItems
        expr: updraft_gaps{cause!="sampling"} > 0
        annotations: { summary: "Some {{ $labels.kind }}s of {{ $labels.community }} were missed." }
      - alert: UpdraftBacklog
        expr: updraft_queue_depth{queue=~"events|actions"} > 100
        for: 10m
        annotations: { summary: "The {{ $labels.queue }} stream is not draining." }
      - alert: UpdraftActionsFailing
        expr: updraft_failed_actions > 0
        annotations: { summary: "Writes by {{ $labels.channel }} fail in {{ $labels.community }}." }
      - alert: UpdraftDeadLetters
        expr: updraft_dead_letters > 0
        for: 1h
        annotations: { summary: "Items were set aside. Run `updraft dead-letters`." }
      - alert: UpdraftDiskLow
        expr: updraft_disk_free_bytes < 1e9
        annotations: { summary: "Less than 1 GB is free beside the ledger." }
      - alert: UpdraftModelOld
        expr: updraft_model_age_seconds > 90 * 86400
        annotations: { summary: "No new {{ $labels.stage }} model has won in {{ $labels.community }} for 90 days." }
      - alert: UpdraftForecastsPoor
        expr: updraft_settled_auc < 0.6
        for: 2d
        annotations: { summary: "The {{ $labels.stage }} forecasts of {{ $labels.community }} are near chance." }
