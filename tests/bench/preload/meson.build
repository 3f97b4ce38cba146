executable('threads_calls', 'threads_calls.c', dependencies: threads_dep)
