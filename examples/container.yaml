# Two web servers in Docker, on different agents if there is room. It needs a real Mesos cluster.
# Where users are authenticated, only an admin may submit its volumes and parameters.
name: previews
count: 2
args: [python3, -m, http.server, "8000", --directory, /frames]
resources: {cpus: 0.5, memory: 128MiB}
placement: spread
preferences:
  - {attribute: rack, in: [a], wait: 30s}
container:
  image: python:3.13-slim
  force_pull: true
  volumes:
    - {container_path: /frames, host_path: /srv/frames, read_only: true}
  networks:
    - name: bridge
  port_mappings:
    - {container_port: 8000, protocol: tcp} # reached at the agent's $PORT0
  parameters:
    - {key: shm-size, value: 64m}
timeout: 8h
