# `make release` builds dist/ from a clean checkout of a tag. It publishes nothing.
version: 2
project_name: tender

# Static, since agents fetch the job-queue's own executable as Tender's executor.
env: [CGO_ENABLED=0, GOWORK=off]

builds:
  - &program
    id: tender
    binary: tender
    main: ./cmd/tender
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - {<<: *program, id: job-queue, binary: job-queue, main: ./cmd/job-queue}
  - {<<: *program, id: launcher, binary: launcher, main: ./cmd/launcher}
  - {<<: *program, id: offer-broker, binary: offer-broker, main: ./cmd/offer-broker}

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [README.md, CHANGELOG.md, docs, examples, deploy]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
