executable('tree', 'tree.c', dependencies: [emberline_dep, threads_dep])
