gpus: {a100: 80G, 2g.20gb: {mem: 19G, flops: 3e13}}
rates: {scratch_read_bytes: 2e9}
partitions:
  long: {max_mem: 64G, max_time: 2-0, offer: no, gpu: v100, rates: {core_flops: 5e10}}
scratch: [$TMPDIR, /tmp]
headroom: 32M
planning_seconds: 5
record_interval: 1h30m
hooks: [~/bin/x, [/bin/echo, a b]]
