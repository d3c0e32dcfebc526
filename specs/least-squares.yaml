# An 8 GB matrix streams through in row blocks, so the job asks for megabytes.
job: qr
inputs:
  A: {generate: random, rows: 4000000, cols: 256}
  B: {generate: random, rows: 4000000, cols: 1, seed: 1}
output: results/least-squares
