# A rule with only ports allows any address: add `to` or `from` to narrow it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: job-queue-peers
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: job-queue}}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7070}] # users and Mesos's fetcher
  egress:
    - ports: [{port: 5432}, {port: 443}] # yours: Postgres, an OIDC issuer and webhooks
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: offer-broker-peers
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: offer-broker}}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5050}, {port: 5051}, {port: 2181}] # yours: Mesos's masters, its agents and ZooKeeper
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: monitoring
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7070}, {port: 7072}, {port: 7073}] # Prometheus
      from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}} # yours
  egress:
    - ports: [{port: 4318}] # a collector of traces
      to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}} # yours
