# Four ranks of one PyTorch program. The agents need python3 with torch, and must reach each other by hostname.
name: train
gang: true
count: 4
files: [train.py]
command: python3 train.py
resources: {cpus: 1, memory: 1GiB, ports: 1}
kill_grace: 30s
retry: {limit: 2}
