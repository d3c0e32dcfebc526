# Trains a small model. With a file of your own: `X: train.libsvm`.
job: multilogreg
inputs:
  X: {generate: classes, rows: 20000, cols: 100, classes: 5, density: 0.1}
params: {icpt: 1, reg: 0.01}
output: {dir: results/classify, log: true}
