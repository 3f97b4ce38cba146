analyzer_sources += files('ghc.c', 'mpi.c', 'openmp.c', 'runtime.c')
