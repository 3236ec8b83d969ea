openapiOptions:
  file:
    - file: tender/v1/spec.proto
      option:
        info:
          title: Tender
          description: A durable job queue and scheduler for Apache Mesos.
          version: v1
