version: "2"
run:
  build-tags: [zookeeper, pgbouncer, s3, systemd, spark, promtool, browser, kubernetes, kubelet, upgrade, mesos]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    # Imports point down: cmd, services, internal/local, internal/core, internal/platform.
    depguard:
      rules:
        platform:
          files: ["**/internal/platform/**", "!$test"]
          list-mode: lax
          allow: [github.com/tender-scheduler/tender/internal/platform, github.com/tender-scheduler/tender/internal/testing]
          deny:
            - {pkg: github.com/tender-scheduler/tender/, desc: plumbing knows nothing of Tender's own packages}
        core:
          files: ["**/internal/core/**", "!$test"]
          list-mode: lax
          allow: [github.com/tender-scheduler/tender/internal/core, github.com/tender-scheduler/tender/gen, net/url, net/netip]
          deny:
            - {pkg: github.com/tender-scheduler/tender/, desc: the core depends only on itself and the protos}
            - {pkg: os, desc: the core does no I/O}
            - {pkg: net, desc: the core does no I/O}
            - {pkg: github.com/jackc, desc: the core does no I/O}
        below-services:
          files: ["${base-path}/internal/**", "${base-path}/client/**", "${base-path}/executor/**", "!**/localstack/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/tender-scheduler/tender/services, desc: only commands and localstack start the services}
        job-queue:
          files: ["**/services/job-queue/**", "!$test"]
          list-mode: lax
          deny:
            - &launcher {pkg: github.com/tender-scheduler/tender/services/launcher, desc: services know each other only through proto/}
            - &broker {pkg: github.com/tender-scheduler/tender/services/offer-broker, desc: services know each other only through proto/}
            - &local {pkg: github.com/tender-scheduler/tender/internal/local, desc: the local stack is no part of a service}
            - &client {pkg: github.com/tender-scheduler/tender/client, desc: the client is for users' programs}
            - &mesos {pkg: github.com/mesos, desc: only the offer-broker speaks to Mesos}
        launcher:
          files: ["**/services/launcher/**", "!$test"]
          list-mode: lax
          deny:
            - &queue {pkg: github.com/tender-scheduler/tender/services/job-queue, desc: services know each other only through proto/}
            - &postgres {pkg: github.com/jackc, desc: only the job-queue speaks to Postgres}
            - *broker
            - *local
            - *client
            - *mesos
        offer-broker:
          files: ["**/services/offer-broker/**", "!$test"]
          list-mode: lax
          deny: [*queue, *launcher, *local, *client, *postgres]
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/tender-scheduler/tender
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
