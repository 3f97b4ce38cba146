# NAME.c defines NAME_runtime. Where several runtimes have advice, the first in this list is taken.
runtimes = ['blas', 'ghc', 'mpi', 'openmp', 'go', 'jvm', 'node', 'python', 'rayon', 'tbb']

runtime_rows = ''
foreach name : runtimes
  analyzer_sources += files(name + '.c')
  runtime_rows += 'RUNTIME(@0@) '.format(name)
endforeach
configure_file(output: 'runtime_rows.h', configuration: {'RUNTIMES': runtime_rows})

analyzer_sources += files('ghc/executable.c', 'ghc/launch.c', 'python/stacks.c', 'runtime.c', 'settings.c')
analyzer_deps += dependency('libelf')
