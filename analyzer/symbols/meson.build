analyzer_sources += files('demangle.c', 'module.c', 'source.c', 'symbols.c', 'system.c')
analyzer_deps += [dependency('libdw'), cc.find_library('iberty')]
