recorder_sources += files(
  'address_space.c',
  'by_perf.c',
  'by_stop.c',
  'calls.c',
  'channels.c',
  'code_cache.c',
  'code_file.c',
  'expression.c',
  'frame_rule.c',
  'go_program.c',
  'goroutines.c',
  'memory.c',
  'naming.c',
  'perf_source.c',
  'prologue.c',
  'queue.c',
  'rounds.c',
  'sampler.c',
  'sleeping.c',
  'sockets.c',
  'stop_source.c',
  'task_files.c',
  'totals.c',
  'turns.c',
  'unwind.c',
)
if host_machine.cpu_family() == 'x86_64'
  recorder_sources += files('x86_64/detour.c', 'x86_64/repair.c', 'x86_64/short_transfer.c')
  recorder_sources += detour_sources
else
  recorder_sources += files('repair_none.c')
endif
