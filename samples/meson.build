subdir('mpi')

gc_dep = dependency('bdw-gc', required: get_option('samples'), include_type: 'system')
samples = []
if not gc_dep.found()
  subdir_done()
endif

spark_deps = [emberline_dep, gc_dep, threads_dep]
spark_dep = declare_dependency(
  link_with: static_library(
    'spark',
    files('spark/heap.c', 'spark/main.c', 'spark/pool.c', 'spark/scheduler.c'),
    dependencies: spark_deps,
  ),
  dependencies: spark_deps,
)

foreach name : ['false-sharing', 'fibonacci', 'kmeans', 'primes']
  samples += executable(name, name + '.c', dependencies: [spark_dep, math_dep])
endforeach

board = static_library('board', 'sudoku/board.c')
samples += executable('sudoku', 'sudoku/sudoku.c', link_with: board, dependencies: spark_dep)
samples += executable('sudoku-generate', 'sudoku/generate.c', link_with: board)
samples += executable('collatz', 'collatz.c', dependencies: threads_dep)
