foreach folder, name : {'timeline': 'perfetto', 'profile': 'pprof'}
  analyzer_sources += custom_target(
    name + '-messages',
    input: folder / name + '.proto',
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: [
      find_program('protoc-c', native: true),
      '--proto_path=@CURRENT_SOURCE_DIR@' / folder,
      '--c_out=@OUTDIR@',
      '@INPUT@',
    ],
  )
endforeach

analyzer_sources += files(
  'dot.c',
  'ember/copier.c',
  'ember/crossing.c',
  'ember/cut.c',
  'ember/ember.c',
  'ember/redactor.c',
  'export.c',
  'profile/folded.c',
  'profile/pprof.c',
  'recognize.c',
  'spool.c',
  'stack_table.c',
  'tables/csv.c',
  'tables/database.c',
  'tables/rows.c',
  'tables/schema.c',
  'tables/sqlite.c',
  'timeline/chrome.c',
  'timeline/items.c',
  'timeline/packets.c',
  'timeline/perfetto.c',
  'timeline/timeline.c',
)
analyzer_deps += [
  dependency('libdeflate', include_type: 'system'),
  dependency('libprotobuf-c', include_type: 'system'),
  dependency('sqlite3'),
  dependency('zlib', include_type: 'system'),
]
