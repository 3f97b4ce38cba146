executable('patterns', 'patterns.c', dependencies: [threads_dep, cc.find_library('dl')])
