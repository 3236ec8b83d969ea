apiVersion: apps/v1
kind: Deployment
metadata:
  name: offer-broker
spec:
  template:
    spec:
      containers:
        - name: offer-broker
          volumeMounts:
            - {name: mesos, mountPath: /etc/tender/mesos, readOnly: true}
      volumes:
        - name: mesos
          secret: {secretName: tender-mesos, defaultMode: 0440}
