# With no B the factors are kept, for `matfit solve results/one-vector-at-a-time`.
job: lu
inputs:
  A: {generate: random, rows: 4000, cols: 4000, dtype: complex128}
output: results/one-vector-at-a-time
