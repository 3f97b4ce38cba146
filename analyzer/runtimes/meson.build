# NAME.c defines NAME_runtime. Where several runtimes have advice, the first in this list is taken.
runtimes = ['ghc', 'mpi', 'openmp']

runtime_rows = ''
foreach name : runtimes
  analyzer_sources += files(name + '.c')
  runtime_rows += 'RUNTIME(@0@) '.format(name)
endforeach
configure_file(output: 'runtime_rows.h', configuration: {'RUNTIMES': runtime_rows})

analyzer_sources += files('ghc/executable.c', 'ghc/launch.c', 'runtime.c')
analyzer_deps += dependency('libelf')
