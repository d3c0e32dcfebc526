# A dense 1M x 1M system: 8 TB in double. Look at its plan first; it needs that much scratch.
job: lu
inputs:
  A: {generate: random, rows: 1000000, cols: 1000000}
  B: {generate: ones, rows: 1000000, cols: 1}
output: results/bigger-than-the-card
