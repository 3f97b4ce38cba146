recorder_sources += files('cache_lines.c', 'refaults.c')
inspect_deps = []
if host_machine.cpu_family() == 'x86_64'
  if cc.has_header_symbol('Zydis/Zydis.h', 'ZydisDecoderDecodeFull')
    inspect_deps = [cc.find_library('Zydis')]
  else
    warning('Without Zydis 4, spins, shared cache lines and paging will look like work.')
  endif
endif
can_inspect = inspect_deps.length() > 0
if can_inspect
  recorder_sources += files(
    'x86_64/accesses.c',
    'x86_64/cycle.c',
    'x86_64/decode.c',
    'x86_64/inspect.c',
    'x86_64/spin.c',
    'x86_64/symbolic.c',
  )
else
  recorder_sources += files('inspect_none.c')
endif
