# The three services. An overlay adds Postgres, Mesos and authentication, without which they refuse to start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tender
resources:
  - namespace.yaml
  - job-queue.yaml
  - offer-broker.yaml
  - launcher.yaml
  - network.yaml
labels:
  - pairs: {app.kubernetes.io/name: tender}
    includeTemplates: true
# Each flag is a variable here. A change renames the ConfigMap, which rolls its pods.
configMapGenerator:
  - name: job-queue
    literals:
      - TENDER_OFFER_BROKER=offer-broker:7072
  - name: offer-broker
  - name: launcher
    literals:
      - TENDER_JOB_QUEUE=job-queue-control:7071
      - TENDER_OFFER_BROKER=offer-broker:7072
