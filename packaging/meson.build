# How other builds find the libraries: pkg-config, CMake, and a meson subproject.
install_headers(meson.project_source_root() / 'libtrace/include/emberline.hpp')

libdir = get_option('prefix') / get_option('libdir')
includedir = get_option('prefix') / get_option('includedir')

# Paths are relative to the file that holds them, so that the tree can be moved.
include_from_libdir = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to', libdir, includedir,
  check: true,
).stdout().strip()

libraries = {
  'emberline': ['Records what the threads and tasks of a program do', emberline_dep, emberline_static_dep],
  'emberline-reader': ['Reads the traces that emberline records', emberline_reader_dep, reader_internal_dep],
}
foreach name, library : libraries
  meson.override_dependency(name, library[1], static: false)
  meson.override_dependency(name, library[2], static: true)

  # pkg-config leaves out the system's own folders only if they are spelled plainly.
  in_system = get_option('prefix') == '/usr'
  configure_file(
    input: 'library.pc.in',
    output: name + '.pc',
    configuration: {
      'name': name,
      'description': library[0],
      'version': meson.project_version(),
      'libdir': in_system ? libdir : '${pcfiledir}/..',
      'includedir': in_system ? includedir : '${libdir}' / include_from_libdir,
    },
    install_dir: libdir / 'pkgconfig',
  )
endforeach

if has_races
  meson.override_dependency(
    'emberline-races',
    declare_dependency(
      link_with: races_library,
      include_directories: public_include,
      compile_args: races_cflags,
      link_args: '-B' + races_linker_folder,
    ),
  )
  configure_file(
    input: races_pc_template,
    output: 'emberline-races.pc',
    configuration: {
      'version': meson.project_version(),
      'libdir': in_system ? libdir : '${pcfiledir}/..',
      'includedir': in_system ? includedir : '${libdir}' / include_from_libdir,
      'linkerdir': '${libdir}/emberline/races',
      'cflags': ' '.join(races_cflags),
      'rpath': in_system ? '' : '-Wl,-rpath,${libdir} ',
    },
    install_dir: libdir / 'pkgconfig',
  )
endif

foreach name : ['emberline-config.cmake', 'emberline-config-version.cmake']
  configure_file(
    input: 'cmake' / name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'include_from_libdir': include_from_libdir,
      'races_cflags': ';'.join(races_cflags),
    },
    install_dir: libdir / 'cmake/emberline',
  )
endforeach

if get_option('analyzer')
  datadir = get_option('datadir')
  install_data('completion/emberline.bash', rename: 'emberline',
               install_dir: datadir / 'bash-completion/completions')
  install_data('completion/_emberline', install_dir: datadir / 'zsh/site-functions')
endif
