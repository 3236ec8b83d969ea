# Nothing passes but DNS and what another policy allows. Overlays add users, Postgres and Mesos.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: job-queue
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: job-queue}}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7071}]
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: launcher}}
  egress:
    - ports: [{port: 7072}]
      to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: offer-broker}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: offer-broker
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: offer-broker}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7072}]
      from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: launcher}}
        - podSelector: {matchLabels: {app.kubernetes.io/component: job-queue}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: launcher
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: launcher}}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 7071}]
      to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: job-queue}}
    - ports: [{port: 7072}]
      to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: offer-broker}}
