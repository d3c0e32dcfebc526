# SystemDS's many-classes benchmark (SYSTEMDS-1242). Its probabilities alone would take 11 GB.
job: multilogreg
inputs:
  X: {generate: classes, rows: 10000000, cols: 1000, classes: 150, density: 0.01}
params: {icpt: 1, reg: 0.01, tol: 1.0e-4, moi: 20, mii: 5}
output: results/many-classes
resources: {mem: 256M}
