threads_preload_sources = files(
  'boehm.c',
  'checkers.c',
  'conditions.c',
  'ghc.c',
  'io.c',
  'jvm/agent.c',
  'jvm/flags.c',
  'jvm/java_wait.c',
  'jvm/methods.c',
  'jvm/park.c',
  'jvm/place.c',
  'locks.c',
  'objects.c',
  'once.c',
  'probe.c',
  'process.c',
  'python.c',
  'roles.c',
  'runtime.c',
  'sandbox.c',
  'self.c',
  'semaphores.c',
  'sleeps.c',
  'stdio.c',
  'syscall.c',
  'thread.c',
  'wait.c',
  'wakes.c',
  'yield.c',
)
threads_preload_versions = meson.current_source_dir() / 'versions.map'
threads_preload_link_args = ['-Wl,-z,now', '-Wl,--version-script=' + threads_preload_versions]
if host_machine.cpu_family() == 'x86_64'
  threads_preload_sources += detour_sources
  threads_preload_link_args += '-Wl,--entry=ember_detour_code'
endif
