executable('busy', 'busy.c', dependencies: threads_dep)
executable('gaps', 'gaps.c', dependencies: threads_dep)
