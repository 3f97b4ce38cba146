analyzer_sources += files('demangle.c', 'extents.c', 'module.c', 'source.c', 'symbols.c', 'system.c')
analyzer_deps += [dependency('libdw'), cc.find_library('iberty')]
