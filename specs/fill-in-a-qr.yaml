# Seven diagonals of ones. fill-in-a and fill-in-b have one size, but not one fill.
job: qr
inputs:
  A: {generate: diagonals, rows: 16385, offsets: [1, 32, 1024]}
  B: {generate: ones, rows: 16385, cols: 1}
output: results/fill-in-a-qr
