format_spec_include = include_directories('.')
conformance_dir = meson.current_source_dir() / 'conformance'
install_headers('events.def', subdir: 'emberline')
