executable('work', 'work.c', dependencies: [emberline_dep, threads_dep])
foreach name, flags : {'work-plain': [], 'work-clock': ['-DCLOCK'], 'work-uftrace': ['-DUFTRACE']}
  executable(
    name,
    'work.c',
    c_args: ['-DEMBER_DISABLE'] + flags,
    include_directories: public_include,
    dependencies: threads_dep,
  )
endforeach

lttng_dep = dependency('lttng-ust', version: '>=2.13', required: false)
if lttng_dep.found()
  shared_module(
    'tracepoints',
    'tracepoints.c',
    include_directories: public_include,
    dependencies: lttng_dep.as_system(),
  )
endif
