# Two web servers, each of which shows who it is. One that ends is replaced.
#
#   tender pool watch $(tender pool create examples/pool.yaml)
name: greeters
pool: {workers: 2}
resources: {cpus: 0.25, memory: 64MiB, ports: 1}
command: |
  echo "worker {{WORKER_ID}} on {{HOSTNAME}} has {{CPUS}} cpus and {{MEMORY}} MiB" > index.html
  exec python3 -m http.server --bind 127.0.0.1 "$PORT0"
