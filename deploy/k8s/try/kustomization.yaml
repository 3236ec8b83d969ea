# Tender with a Postgres and a local cluster of its own. Nobody is authenticated: only
# the network policies keep other pods from running commands. Use kubectl port-forward.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tender
resources:
  - ../base
  - postgres.yaml
  - sandboxes.yaml
  - network.yaml
images:
  - {name: tender, newName: tender, newTag: dev}
patches:
  - path: local-cluster.yaml
configMapGenerator:
  - name: job-queue
    behavior: merge
    literals:
      - TENDER_INSECURE=true
      - TENDER_DATABASE=postgres://tender:try@postgres:5432/tender?sslmode=disable
      - TENDER_ADVERTISE=http://job-queue:7070
  - name: offer-broker
    behavior: merge
    literals:
      - TENDER_INSECURE=true
      - TENDER_MESOS=http://127.0.0.1:5050
  - name: launcher
    behavior: merge
    literals:
      - TENDER_INSECURE=true
