scdoc = find_program('scdoc', required: get_option('manuals'), native: true)
if not scdoc.found()
  subdir_done()
endif

custom_target(
  input: 'man/emberline.3.scd',
  output: 'emberline.3',
  command: scdoc,
  feed: true,
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man3',
)

# The other pages are made by running the command.
if not meson.can_run_host_binaries()
  subdir_done()
endif

python = find_program('python3', native: true)
pages = {'emberline': files('man/emberline.1.scd')}
foreach name : commands
  if has_viewer or name not in viewer_commands
    pages += {'emberline-' + name: name}
  endif
endforeach
foreach name, source : pages
  custom_target(
    output: name + '.1',
    command: [python, files('man/page.py'), emberline, source],
    depends: has_viewer ? viewer : [],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endforeach
