# Secrets are mounted whole, since Kubernetes never updates a subPath.
- op: add
  path: /spec/template/spec/volumes
  value:
    - name: tls
      secret: {secretName: tender-tls, defaultMode: 0440}
    - name: tokens
      secret: {secretName: tender-tokens, defaultMode: 0440}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: tls, mountPath: /etc/tender/tls, readOnly: true}
    - {name: tokens, mountPath: /etc/tender/tokens, readOnly: true}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TENDER_TLS_CERT, value: /etc/tender/tls/tls.crt}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TENDER_TLS_KEY, value: /etc/tender/tls/tls.key}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TENDER_TLS_CA, value: /etc/tender/tls/ca.crt}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TENDER_SERVICE_TOKEN_FILE, value: /etc/tender/tokens/service}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TENDER_METRICS_TOKEN_FILE, value: /etc/tender/tokens/metrics}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TENDER_LOG_FORMAT, value: json}}
- {op: add, path: /spec/template/spec/containers/0/readinessProbe/httpGet/scheme, value: HTTPS}
- {op: add, path: /spec/template/spec/containers/0/livenessProbe/httpGet/scheme, value: HTTPS}
