# Prometheus rules for one installation of Tender. docs/reference/alerts.md says what to do about each.
groups:
  - name: tender
    rules:
      - alert: TenderServiceDown
        expr: |
          label_replace(absent(tender_postgres_up), "service", "job-queue", "", "")
          or label_replace(absent(tender_launcher_leading), "service", "launcher", "", "")
          or label_replace(absent(tender_mesos_up), "service", "offer-broker", "", "")
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.service }} is being scraped."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderservicedown

      - alert: TenderPostgresUnreachable
        expr: tender_postgres_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Job-queue {{ $labels.instance }} cannot read Postgres."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderpostgresunreachable

      - alert: TenderMesosUnreachable
        expr: tender_mesos_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Offer-broker {{ $labels.instance }} cannot reach a Mesos master."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendermesosunreachable

      - alert: TenderNotScheduling
        expr: max(tender_framework_state{state="disconnected"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No launcher is subscribed to Mesos."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendernotscheduling

      - alert: TenderFrameworkRemoved
        expr: max(tender_framework_state{state="removed"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "Mesos has removed Tender's framework."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderframeworkremoved

      # It asks how long sessions keep beginning, and not how many: seconds without a master use up ten.
      - alert: TenderLeaseFlapping
        expr: max(delta(tender_lease_epoch[3m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Launchers keep losing the lease or the subscription."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderleaseflapping

      - alert: TenderLauncherCutOff
        expr: tender_launcher_peer_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Launcher {{ $labels.instance }} cannot reach the {{ $labels.peer }}."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderlaunchercutoff

      - alert: TenderQueueStalled
        expr: |
          max by (queue) (tender_queue_oldest_wait_seconds) > 3600
          unless max by (queue) (tender_queue_paused) == 1
          unless sum by (queue) (increase(tender_attempts_assigned_total[30m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} has waited an hour, and starts nothing."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderqueuestalled

      - alert: TenderQueueNearlyFull
        expr: max by (queue) (tender_queue_waiting_tasks / (tender_queue_max_waiting_tasks > 0)) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} is about to refuse submissions."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderqueuenearlyfull

      - alert: TenderAttemptsLost
        expr: |
          sum(rate(tender_attempts_ended_total{outcome=~"lost|dropped"}[10m]))
          / sum(rate(tender_attempts_ended_total[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The cluster loses over a tenth of the attempts."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderattemptslost

      - alert: TenderAttemptsFailing
        expr: |
          sum by (queue) (increase(tender_attempts_ended_total{outcome!~"succeeded|killed|lost|dropped|preempted"}[10m])) > 20
          > sum by (queue) (increase(tender_attempts_ended_total{outcome="succeeded"}[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most attempts in queue {{ $labels.queue }} fail."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderattemptsfailing

      - alert: TenderLaunchesSlow
        expr: histogram_quantile(0.9, sum by (queue, le) (rate(tender_attempt_launch_seconds_bucket[10m]))) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Attempts in queue {{ $labels.queue }} take over a minute to start."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderlaunchesslow

      - alert: TenderRoundsSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(tender_round_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Scheduling rounds take over a second."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderroundsslow

      - alert: TenderCallsFailing
        expr: |
          sum by (instance) (rate(tender_calls_total{code=~"Internal|Unknown|Unavailable|DataLoss"}[5m]))
          / sum by (instance) (rate(tender_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails over 5% of its calls."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendercallsfailing

      - alert: TenderOverloaded
        expr: sum by (limit) (rate(tender_overload_refusals_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The job-queue keeps refusing calls at its limit of {{ $labels.limit }}."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderoverloaded

      - alert: TenderCredentialsStale
        expr: tender_credentials_ok == 0 or tender_access_file_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use a changed file of users, tokens, keys or certificates."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendercredentialsstale

      - alert: TenderSecretKeyMissing
        expr: tender_stored_secrets{key=~"missing|none"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job-queue {{ $labels.instance }} has no key for some stored secrets."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendersecretkeymissing

      - alert: TenderCertificateExpiring
        expr: min(tender_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A certificate of Tender's has under two weeks left."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendercertificateexpiring

      - alert: TenderSchedulesLate
        expr: max(tender_schedule_lateness_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No job-queue has fired the schedules that are due."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderscheduleslate

      - alert: TenderScheduleFailing
        expr: max by (schedule) (tender_schedule_failing) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A run of schedule {{ $labels.schedule }} has failed."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderschedulefailing

      - alert: TenderScheduleNotFiring
        expr: max by (schedule, outcome) (tender_schedule_not_fired) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A time of schedule {{ $labels.schedule }} was {{ $labels.outcome }}."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderschedulenotfiring

      - alert: TenderWebhookFailing
        expr: max(tender_webhook_oldest_wait_seconds) > 600 or min(tender_webhook_file_ok) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A webhook has not taken a notice for 10 minutes, or the file of webhooks is broken."
          runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderwebhookfailing
