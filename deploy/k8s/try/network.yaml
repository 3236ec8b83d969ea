apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: postgres}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 5432}]
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: job-queue}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: job-queue-peers
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: job-queue}}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7070}] # the local cluster's fetcher
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: offer-broker}}
  egress:
    - ports: [{port: 5432}]
      to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: postgres}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: offer-broker-peers
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: offer-broker}}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 7070}]
      to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: job-queue}}
