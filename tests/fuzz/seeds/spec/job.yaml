job: multilogreg
inputs:
  X: {path: "~/x_%a.csv", target: y, columns: [1, 2-5], delimiter: tab, decimal: comma, header: yes}
  Y: &y {indptr: a, indices: b, values: c, rows: 1e6}
  coefficients: *y
params: {icpt: 2, reg: 0.01, tol: 1e-4, moi: 20, mii: 5, solver: tron}
output: {dir: /out/%j, format: csv, log: yes}
resources: {mem: 2G, cpus: 4, gpus: 2, gpu_mem: 10G, reserve: {mem: 1G, time: 1:30:00}}
