recorder_sources += files('cache_lines.c', 'refaults.c')
if host_machine.cpu_family() == 'x86_64'
  recorder_sources += files('x86_64/accesses.c', 'x86_64/cycle.c', 'x86_64/decode.c',
                            'x86_64/inspect.c', 'x86_64/spin.c', 'x86_64/symbolic.c')
  inspect_deps = [cc.find_library('Zydis', has_headers: ['Zydis/Zydis.h'])]
else
  recorder_sources += files('inspect_none.c')
  inspect_deps = []
endif
