# Four frames of a film, two at a time. Each task renders the frame of its index.
name: frames
count: 4
max_parallel: 2
command: |
  sleep 0.5
  echo "frame $TENDER_TASK_INDEX rendered at $QUALITY quality"
env: {QUALITY: high}
resources: {cpus: 0.5, memory: 128MiB}
retry: {limit: 2}
timeout: 1m
