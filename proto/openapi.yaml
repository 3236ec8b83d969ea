openapiOptions:
  file:
    - file: tender/v1/spec.proto
      option:
        info:
          title: Tender
          description: A durable job queue and scheduler for Apache Mesos.
          version: v1
  message:
    - message: tender.v1.JobSpec
      option:
        example: '{"name": "hello", "command": "echo hello", "resources": {"cpus": 0.5, "memory": "64MiB"}}'
