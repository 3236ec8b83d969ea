# Counts the words of a text in three shards.
name: split
files: [corpus.txt]
command: awk '{print > ("shard0" NR % 3)}' corpus.txt
outputs: ["shard*"]
---
name: count
after: [{job: split, outputs: true}]
matrix: {SHARD: [shard00, shard01, shard02]}
command: wc -w < inputs/split/0/$SHARD > words
outputs: [words]
retry: {limit: 3, never_on: [2]}
---
name: total
after: [{job: count, outputs: true}]
command: cat inputs/count/*/words | awk '{n += $1} END {print n}' | tee total
outputs: [total]
---
name: alarm
after: [{job: total, when: failed}]
command: echo "the nightly count failed"
