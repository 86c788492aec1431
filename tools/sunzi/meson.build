# The command finds the library from its own place, so an installed tree can be moved.
libdir_from_bindir = run_command('realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'),
                                 get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

# The toolkit that builds a wheel is gone by then, and anyone might put another in its place.
toolkit_at_run_time = is_wheel ? '/usr/local/cuda' : cuda_root

log_sources = files('logline.c', 'tally.c')
prediction_sources = [files('prediction.c'), blas_source]
save_sources = files('save.c')

# Not yet tied to an engine, so that tests can supply their own.
command_deps = [policy_dep, cpu_core_dep, libm, dependency('dl')]
command_lib = static_library('command', 'bench.c', 'calibrate.c', 'card_bench.c', 'command.c', 'cpu_bench.c',
                             'cpu_explain.c', 'cpu_report.c', 'explain.c', 'gpu.c', 'info.c',
                             'main.c', 'names.c', 'operands.c', 'projection.c', 'report.c', 'run.c', 'timing.c',
                             'vendor.c', '../../shim/entry.c', '../../shim/query.c',
                             log_sources, prediction_sources, save_sources,
                             c_args: ['-DVERSION="@0@"'.format(meson.project_version()),
                                      '-DLIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
                                      '-DTOOLKIT="@0@"'.format(toolkit_at_run_time)],
                             dependencies: [command_deps, cuda_headers])

sunzi = executable('sunzi', link_whole: command_lib, dependencies: [command_deps, emu_dep], install: true)
install_data(meson.project_source_root() / 'docs' / 'sunzi.1', install_dir: man_dir / 'man1', install_tag: 'man')
