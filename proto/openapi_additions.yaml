# What `make generate` adds to the OpenAPI document, since the protos cannot say it.

# The routes that take or give raw bytes.
paths:
  /v1/uploads:
    post:
      operationId: UploadService_PutUpload
      tags: [UploadService]
      summary: Stores a tar archive that is compressed with gzip. A spec's `uploads` names it by its `id`.
      consumes: [application/octet-stream]
      parameters:
        - {name: body, in: body, required: true, schema: {type: string, format: binary}}
      responses:
        "200": {description: "", schema: {$ref: "#/definitions/v1Upload"}}
  /v1/jobs/{id}/tasks/{index}/outputs/{path}:
    get:
      operationId: JobService_ReadOutput
      tags: [JobService]
      summary: Gives one output's bytes. It takes `Range`.
      produces: &raw [application/octet-stream]
      parameters:
        - &id {name: id, in: path, required: true, type: string}
        - &index {name: index, in: path, required: true, type: integer, format: int32}
        - {name: path, in: path, required: true, type: string}
      responses: &file
        "200": {description: "", schema: {type: file}}
  /v1/jobs/{id}/tasks/{index}/{stream}:
    get:
      operationId: JobService_DownloadLog
      tags: [JobService]
      summary: Gives all that an attempt's log holds now. A line in square brackets stands for anything that is missing.
      produces: *raw
      parameters:
        - *id
        - *index
        - {name: stream, in: path, required: true, type: string, enum: [stdout, stderr]}
        - {name: attempt, in: query, type: integer, format: int32, description: "From 1. Default: the latest."}
      responses: *file

# Each becomes its operation's x-example. The web UI's tests run them all.
examples:
  JobService_SubmitJob: |
    curl http://localhost:7070/v1/jobs -d '{"name": "hello", "command": "echo hello", "resources": {"cpus": 0.5, "memory": "64MiB"}}'
  JobService_BatchSubmitJobs: |
    curl http://localhost:7070/v1/jobs:batchSubmit -d '{"specs": [
      {"name": "make", "command": "date > today", "outputs": ["today"]},
      {"name": "show", "command": "cat inputs/make/0/today", "after": [{"job": "make", "outputs": true}]}
    ]}'
  JobService_ListJobs: |
    curl 'http://localhost:7070/v1/jobs?name=hello&since=24h&state=failed&state=killed'
  JobService_ChangeJobs: |
    curl http://localhost:7070/v1/jobs:change -d '{"action": "kill", "label": ["sweep=lr"], "dryRun": true}'
  UploadService_PutUpload: |
    echo 'echo hello from an upload' > hello.sh
    id=$(tar -cz hello.sh | curl -s --data-binary @- http://localhost:7070/v1/uploads | sed 's/.*"id": *"\([^"]*\)".*/\1/')
    curl http://localhost:7070/v1/jobs -d '{"name": "uploaded", "command": "sh hello.sh", "uploads": ["'"$id"'"]}'
  PoolService_CreatePool: |
    curl http://localhost:7070/v1/pools -d '{"name": "workers", "command": "sleep 3600", "resources": {"cpus": 0.1}, "pool": {"workers": 2, "lease": "10m"}}'
  QueueService_PutQueue: |
    curl -X PUT http://localhost:7070/v1/queues/film -d '{"weight": 2, "quota": {"cpus": 16}}'
  ScheduleService_PutSchedule: |
    curl -X PUT http://localhost:7070/v1/schedules/nightly -d '{"cron": "30 2 * * *", "timeZone": "Europe/Berlin", "jobs": [{"command": "echo hello"}]}'
