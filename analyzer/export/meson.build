perfetto_messages = custom_target(
  'perfetto-messages',
  input: 'timeline/perfetto.proto',
  output: ['perfetto.pb-c.c', 'perfetto.pb-c.h'],
  command: [
    find_program('protoc-c', native: true),
    '--proto_path=@CURRENT_SOURCE_DIR@/timeline',
    '--c_out=@OUTDIR@',
    '@INPUT@',
  ],
)

analyzer_sources += perfetto_messages
analyzer_sources += files(
  'dot.c',
  'ember/copier.c',
  'ember/crossing.c',
  'ember/cut.c',
  'ember/ember.c',
  'ember/redactor.c',
  'export.c',
  'recognize.c',
  'tables/csv.c',
  'tables/database.c',
  'tables/rows.c',
  'tables/schema.c',
  'tables/sqlite.c',
  'timeline/chrome.c',
  'timeline/items.c',
  'timeline/perfetto.c',
  'timeline/timeline.c',
)
analyzer_deps += [dependency('libprotobuf-c', include_type: 'system'), dependency('sqlite3')]
