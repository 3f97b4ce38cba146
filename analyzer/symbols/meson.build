analyzer_sources += files(
  'binary.c',
  'debug_file.c',
  'demangle.c',
  'haskell.c',
  'local.c',
  'module.c',
  'note.c',
  'package.c',
  'source.c',
  'symbol_table.c',
  'symbols.c',
  'system.c',
)
analyzer_deps += [dependency('libdw'), cc.find_library('iberty')]
