cli_sources += files('profile.c')
commands += ['profile']
