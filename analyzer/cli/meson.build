# Each folder adds its sources, what they need, and its commands in the order of --help.
cli_sources = []
cli_deps = []
commands = []

subdir('record')
subdir('stats')
subdir('explain')
subdir('view')
subdir('export')
