# Each alert is quiet at first, and then fires for the series that deserve it and no others.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'tender_postgres_up{instance="a"}', values: 1x20}
      - {series: 'tender_mesos_up{instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: TenderServiceDown, eval_time: 4m}
      - alertname: TenderServiceDown
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: critical, service: launcher}
            exp_annotations:
              summary: "No launcher is being scraped."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderservicedown

  - interval: 1m
    input_series:
      - {series: 'tender_postgres_up{instance="a"}', values: 0x20}
      - {series: 'tender_postgres_up{instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: TenderPostgresUnreachable, eval_time: 1m}
      - alertname: TenderPostgresUnreachable
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "Job-queue a cannot read Postgres."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderpostgresunreachable

  - interval: 1m
    input_series:
      - {series: 'tender_mesos_up{instance="a"}', values: 0x20}
      - {series: 'tender_mesos_up{instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: TenderMesosUnreachable, eval_time: 1m}
      - alertname: TenderMesosUnreachable
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "Offer-broker a cannot reach a Mesos master."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendermesosunreachable

  - interval: 1m
    input_series:
      - {series: 'tender_framework_state{instance="a",state="disconnected"}', values: 0x5 1x14}
      - {series: 'tender_framework_state{instance="a",state="subscribed"}', values: 1x5 0x14}
    alert_rule_test:
      - {alertname: TenderNotScheduling, eval_time: 4m}
      - alertname: TenderNotScheduling
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No launcher is subscribed to Mesos."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendernotscheduling

  - interval: 1m
    input_series:
      - {series: 'tender_framework_state{instance="a",state="removed"}', values: 0x5 1x14}
      - {series: 'tender_framework_state{instance="a",state="subscribed"}', values: 1x5 0x14}
    alert_rule_test:
      - {alertname: TenderFrameworkRemoved, eval_time: 4m}
      - alertname: TenderFrameworkRemoved
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Mesos has removed Tender's framework."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderframeworkremoved

  - interval: 1m
    input_series:
      - {series: 'tender_lease_epoch{instance="a"}', values: 1 2 2 2 2 2+5x15}
    alert_rule_test:
      - {alertname: TenderLeaseFlapping, eval_time: 4m}
      - alertname: TenderLeaseFlapping
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Launchers keep losing the lease or the subscription."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderleaseflapping

  - name: One short outage is not flapping.
    interval: 1m
    input_series:
      - {series: 'tender_lease_epoch{instance="a"}', values: 1x4 31x15}
    alert_rule_test:
      - {alertname: TenderLeaseFlapping, eval_time: 17m}

  - interval: 1m
    input_series:
      - {series: 'tender_launcher_peer_up{instance="a",peer="job-queue"}', values: 1x20}
      - {series: 'tender_launcher_peer_up{instance="a",peer="offer-broker"}', values: 0x20}
    alert_rule_test:
      - {alertname: TenderLauncherCutOff, eval_time: 4m}
      - alertname: TenderLauncherCutOff
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, peer: offer-broker}
            exp_annotations:
              summary: "Launcher a cannot reach the offer-broker."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderlaunchercutoff

  - interval: 1m
    input_series:
      - {series: 'tender_queue_oldest_wait_seconds{queue="stuck"}', values: 3300+60x20}
      - {series: 'tender_queue_oldest_wait_seconds{queue="paused"}', values: 3300+60x20}
      - {series: 'tender_queue_oldest_wait_seconds{queue="moving"}', values: 3300+60x20}
      - {series: 'tender_queue_paused{queue="paused"}', values: 1x20}
      - {series: 'tender_queue_paused{queue="stuck"}', values: 0x20}
      - {series: 'tender_attempts_assigned_total{instance="a",queue="stuck"}', values: 7x20}
      - {series: 'tender_attempts_assigned_total{instance="a",queue="moving"}', values: 0x20}
      - {series: 'tender_attempts_assigned_total{instance="b",queue="moving"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: TenderQueueStalled, eval_time: 4m}
      - alertname: TenderQueueStalled
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, queue: stuck}
            exp_annotations:
              summary: "Queue stuck has waited an hour, and starts nothing."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderqueuestalled

  - interval: 1m
    input_series:
      - {series: 'tender_queue_waiting_tasks{queue="full"}', values: 95x20}
      - {series: 'tender_queue_max_waiting_tasks{queue="full"}', values: 100x20}
      - {series: 'tender_queue_waiting_tasks{queue="unlimited"}', values: 95x20}
      - {series: 'tender_queue_max_waiting_tasks{queue="unlimited"}', values: 0x20}
    alert_rule_test:
      - {alertname: TenderQueueNearlyFull, eval_time: 4m}
      - alertname: TenderQueueNearlyFull
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, queue: full}
            exp_annotations:
              summary: "Queue full is about to refuse submissions."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderqueuenearlyfull

  - interval: 1m
    input_series:
      - {series: 'tender_attempts_ended_total{queue="a",outcome="lost"}', values: 0+2x20}
      - {series: 'tender_attempts_ended_total{queue="a",outcome="succeeded"}', values: 0+8x20}
    alert_rule_test:
      - {alertname: TenderAttemptsLost, eval_time: 4m}
      - alertname: TenderAttemptsLost
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The cluster loses over a tenth of the attempts."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderattemptslost

  - interval: 1m
    input_series:
      - {series: 'tender_attempts_ended_total{queue="bad",outcome="exited"}', values: 0+9x20}
      - {series: 'tender_attempts_ended_total{queue="bad",outcome="succeeded"}', values: 0+1x20}
      - {series: 'tender_attempts_ended_total{queue="busy",outcome="exited"}', values: 0+9x20}
      - {series: 'tender_attempts_ended_total{queue="busy",outcome="succeeded"}', values: 0+90x20}
      - {series: 'tender_attempts_ended_total{queue="quiet",outcome="exited"}', values: 0+1x20}
      - {series: 'tender_attempts_ended_total{queue="quiet",outcome="succeeded"}', values: 0x20}
    alert_rule_test:
      - {alertname: TenderAttemptsFailing, eval_time: 4m}
      - alertname: TenderAttemptsFailing
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, queue: bad}
            exp_annotations:
              summary: "Most attempts in queue bad fail."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderattemptsfailing

  - interval: 1m
    input_series:
      - {series: 'tender_attempt_launch_seconds_bucket{queue="slow",le="60"}', values: 0+5x20}
      - {series: 'tender_attempt_launch_seconds_bucket{queue="slow",le="300"}', values: 0+10x20}
      - {series: 'tender_attempt_launch_seconds_bucket{queue="slow",le="+Inf"}', values: 0+10x20}
      - {series: 'tender_attempt_launch_seconds_bucket{queue="quick",le="60"}', values: 0+10x20}
      - {series: 'tender_attempt_launch_seconds_bucket{queue="quick",le="300"}', values: 0+10x20}
      - {series: 'tender_attempt_launch_seconds_bucket{queue="quick",le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - {alertname: TenderLaunchesSlow, eval_time: 4m}
      - alertname: TenderLaunchesSlow
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, queue: slow}
            exp_annotations:
              summary: "Attempts in queue slow take over a minute to start."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderlaunchesslow

  - interval: 1m
    input_series:
      - {series: 'tender_round_duration_seconds_bucket{le="1"}', values: 0+5x20}
      - {series: 'tender_round_duration_seconds_bucket{le="2.5"}', values: 0+10x20}
      - {series: 'tender_round_duration_seconds_bucket{le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - {alertname: TenderRoundsSlow, eval_time: 4m}
      - alertname: TenderRoundsSlow
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Scheduling rounds take over a second."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderroundsslow

  - interval: 1m
    input_series:
      - {series: 'tender_calls_total{instance="a",code="OK"}', values: 0+9x20}
      - {series: 'tender_calls_total{instance="a",code="Internal"}', values: 0+1x20}
      - {series: 'tender_calls_total{instance="b",code="OK"}', values: 0+1x20}
      - {series: 'tender_calls_total{instance="b",code="NotFound"}', values: 0+9x20}
    alert_rule_test:
      - {alertname: TenderCallsFailing, eval_time: 4m}
      - alertname: TenderCallsFailing
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a fails over 5% of its calls."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendercallsfailing

  - interval: 1m
    input_series:
      - {series: 'tender_overload_refusals_total{limit="calls"}', values: 0+3x20}
      - {series: 'tender_overload_refusals_total{limit="streams"}', values: 0 50x19}
    alert_rule_test:
      - {alertname: TenderOverloaded, eval_time: 4m}
      - alertname: TenderOverloaded
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, limit: calls}
            exp_annotations:
              summary: "The job-queue keeps refusing calls at its limit of calls."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderoverloaded

  - interval: 1m
    input_series:
      - {series: 'tender_credentials_ok{instance="a"}', values: 0x20}
      - {series: 'tender_credentials_ok{instance="b"}', values: 1x20}
      - {series: 'tender_credentials_ok{instance="c"}', values: 1x20}
      - {series: 'tender_access_file_ok{instance="b"}', values: 0x20}
      - {series: 'tender_access_file_ok{instance="c"}', values: 1x20}
    alert_rule_test:
      - {alertname: TenderCredentialsStale, eval_time: 4m}
      - alertname: TenderCredentialsStale
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a cannot use a changed file of users, tokens, keys or certificates."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendercredentialsstale
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: "b cannot use a changed file of users, tokens, keys or certificates."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendercredentialsstale

  - interval: 1m
    input_series:
      - {series: 'tender_certificate_expiry_timestamp_seconds{instance="a"}', values: 1210200x20} # two weeks and 10 minutes
      - {series: 'tender_certificate_expiry_timestamp_seconds{instance="b"}', values: 9000000x20}
    alert_rule_test:
      - {alertname: TenderCertificateExpiring, eval_time: 9m}
      - alertname: TenderCertificateExpiring
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A certificate of Tender's has under two weeks left."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendercertificateexpiring

  - interval: 1m
    input_series:
      - {series: 'tender_stored_secrets{instance="a", key="first"}', values: 1x20}
      - {series: 'tender_stored_secrets{instance="a", key="missing"}', values: 0x20}
      - {series: 'tender_stored_secrets{instance="b", key="missing"}', values: 1x20}
    alert_rule_test:
      - {alertname: TenderSecretKeyMissing, eval_time: 4m}
      - alertname: TenderSecretKeyMissing
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b, key: missing}
            exp_annotations:
              summary: "Job-queue b has no key for some stored secrets."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tendersecretkeymissing

  - interval: 1m
    input_series:
      - {series: 'tender_schedule_lateness_seconds{instance="a"}', values: 0 0 0 0 0 0+60x15}
    alert_rule_test:
      - {alertname: TenderSchedulesLate, eval_time: 4m}
      - alertname: TenderSchedulesLate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No job-queue has fired the schedules that are due."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderscheduleslate

  - interval: 1m
    input_series:
      - {series: 'tender_schedule_failing{instance="a", schedule="nightly"}', values: _x9 1x10}
    alert_rule_test:
      - {alertname: TenderScheduleFailing, eval_time: 4m}
      - alertname: TenderScheduleFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, schedule: nightly}
            exp_annotations:
              summary: "A run of schedule nightly has failed."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderschedulefailing

  - interval: 1m
    input_series:
      - {series: 'tender_schedule_not_fired{instance="a", schedule="nightly", outcome="missed"}', values: _x9 1x10}
    alert_rule_test:
      - {alertname: TenderScheduleNotFiring, eval_time: 4m}
      - alertname: TenderScheduleNotFiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, schedule: nightly, outcome: missed}
            exp_annotations:
              summary: "A time of schedule nightly was missed."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderschedulenotfiring

  - interval: 1m
    input_series:
      - {series: 'tender_webhook_oldest_wait_seconds{instance="a"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: TenderWebhookFailing, eval_time: 9m}
      - alertname: TenderWebhookFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A webhook has not taken a notice for 10 minutes, or the file of webhooks is broken."
              runbook_url: https://github.com/tender-scheduler/tender/blob/main/docs/reference/alerts.md#tenderwebhookfailing
