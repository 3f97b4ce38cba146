# Each folder adds its sources, what they need, and its commands in the order of --help.
cli_sources = []
cli_deps = []
commands = []

subdir('record')
subdir('stats')
subdir('explain')
subdir('profile')
subdir('races')
subdir('view')
subdir('export')

# What commands share, for this program and for the viewer's.
cli_dep = declare_dependency(
  link_with: static_library(
    'cli',
    'command.c',
    'messages.c',
    'profile_filters.c',
    'session.c',
    dependencies: analyzer_dep,
  ),
  dependencies: analyzer_dep,
)

command_rows = ''
foreach name : commands
  command_rows += 'COMMAND(@0@) '.format(name)
endforeach
configure_file(output: 'commands.h', configuration: {'COMMANDS': command_rows})

emberline = executable(
  'emberline',
  'main.c',
  cli_sources,
  dependencies: [cli_dep, cli_deps],
  install: true,
)
