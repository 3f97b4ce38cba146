executable('busy', 'busy.c', dependencies: threads_dep)
