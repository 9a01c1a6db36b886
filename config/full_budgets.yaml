# This gives the swarms the larger sizes that are usual in the literature, and the DBN a wider search.
results: ../results/full_budgets
models:
  pso_elm:
    parameters:
      population: 30
      evaluations: 3000 # 100 generations
  sca_svm:
    parameters:
      population: 20
      evaluations: 1000 # 50 generations
  pso_gmkl_svm:
    parameters:
      population: 20
      evaluations: 400 # 20 generations
  dbn:
    search:
      layers: [[100, 50], [200, 100]]
      epochs: [100, 300]
