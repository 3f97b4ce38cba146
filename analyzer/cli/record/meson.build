cli_sources += files('flush.c', 'record.c')
cli_deps += recorder_dep
commands += ['record', 'flush']
