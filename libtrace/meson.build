public_include = [include_directories('include'), format_spec_include]
libtrace_include = [public_include, include_directories('.')]

subdir('format')
subdir('read')
subdir('record')
subdir('preload')
subdir('races')
