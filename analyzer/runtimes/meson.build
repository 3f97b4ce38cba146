analyzer_sources += files('ghc.c', 'ghc/executable.c', 'ghc/launch.c', 'mpi.c', 'openmp.c', 'runtime.c')
analyzer_deps += dependency('libelf')
