# The 7-point Laplacian on a 48 x 48 x 48 grid.
job: lu
inputs:
  A: {generate: poisson, grid: 48}
  B: {generate: ones, rows: 110592, cols: 1}
output: results/poisson-lu
