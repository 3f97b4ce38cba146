project('user', 'c', 'cpp', default_options: ['buildtype=plain'])

foreach name, program : {
  'tasks': ['tasks.c', 'emberline'],
  'guards': ['guards.cpp', 'emberline'],
  'count': ['count.c', 'emberline-reader'],
}
  foreach linking : ['shared', 'static']
    library = dependency(
      program[1],
      static: linking == 'static',
      fallback: 'emberline',
      default_options: ['analyzer=false'],
    )
    executable(name + '-' + linking, program[0], dependencies: library)
  endforeach
endforeach

executable('racy', 'racy.c', dependencies: [dependency('openmp'), dependency('emberline-races')])
