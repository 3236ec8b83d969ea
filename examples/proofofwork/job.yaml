# Four searches on a shared executor. Build it first, for the agents' system:
#   go build -o examples/proofofwork/ ./examples/proofofwork
name: proofofwork
files: [proofofwork]
executor:
  command: exec ./proofofwork
  data: "0000" # the prefix to find
inputs: [north, east, south, west]
resources: {cpus: 0.5, memory: 32MiB}
timeout: 1m
retry: {limit: 5}
