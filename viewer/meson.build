sdl_dep = dependency('sdl2', version: '>=2.0.18', required: get_option('viewer'), include_type: 'system')
pango_dep = dependency('pangocairo', required: get_option('viewer'), include_type: 'system')
png_dep = dependency('libpng', version: '>=1.6', required: get_option('viewer'), include_type: 'system')
zlib_dep = dependency('zlib', required: png_dep.found(), include_type: 'system') # as libpng does
has_viewer = sdl_dep.found() and pango_dep.found() and png_dep.found()
if not has_viewer
  message('No view or render: they need libsdl2-dev, libcairo2-dev and libpango1.0-dev')
  subdir_done()
endif

viewer_include = include_directories('.')

# All but the window, so that tests need no display.
viewer_dep = declare_dependency(
  link_with: static_library(
    'viewer',
    'draw/arrows.c',
    'draw/axis.c',
    'draw/calls.c',
    'draw/canvas.c',
    'draw/charts.c',
    'draw/commands.c',
    'draw/cpus.c',
    'draw/density.c',
    'draw/draw.c',
    'draw/flame.c',
    'draw/flame_panel.c',
    'draw/flame_picture.c',
    'draw/lanes.c',
    'draw/lost.c',
    'draw/names.c',
    'draw/overlay.c',
    'draw/panel.c',
    'draw/picture.c',
    'draw/rows.c',
    'draw/source.c',
    'draw/surround.c',
    'draw/text.c',
    'draw/theme.c',
    'draw/tooltip.c',
    'draw/tracks.c',
    'state/actions.c',
    'state/analyses.c',
    'state/bookmarks.c',
    'state/chart_values.c',
    'state/code.c',
    'state/colours.c',
    'state/critical.c',
    'state/diagnosis.c',
    'state/document.c',
    'state/editor.c',
    'state/flame.c',
    'state/focus.c',
    'state/jobs.c',
    'state/labels.c',
    'state/layers.c',
    'state/layout.c',
    'state/loaded_trace.c',
    'state/marks.c',
    'state/notices.c',
    'state/panels/figures.c',
    'state/panels/findings.c',
    'state/panels/functions.c',
    'state/panels/heap.c',
    'state/panels/lists.c',
    'state/panels/panels.c',
    'state/panels/selection.c',
    'state/panels/waits.c',
    'state/pointer.c',
    'state/prompt.c',
    'state/rows.c',
    'state/search.c',
    'state/sheet.c',
    'state/source.c',
    'state/spool.c',
    'state/tracks.c',
    'state/view.c',
    dependencies: [analyzer_dep, pango_dep, png_dep, zlib_dep],
  ),
  include_directories: viewer_include,
  dependencies: [analyzer_dep, pango_dep, png_dep, zlib_dep],
)

viewer = executable(
  'emberline-viewer',
  'commands/flame.c',
  'commands/main.c',
  'commands/options.c',
  'window/input.c',
  'window/window.c',
  dependencies: [viewer_dep, cli_dep, sdl_dep],
  install: true,
  install_dir: get_option('libdir') / 'emberline',
)
