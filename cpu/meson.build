# What the `sunzi` command shares, to explain and to measure.
cpu_core_sources = files('arguments.c', 'blas.c', 'bus.c', 'call.c', 'crew.c', 'decide.c', 'entry.c', 'host.c',
                         'offload.c', 'outlook.c', 'parts.c', 'passes.c', 'pipeline.c', 'rates.c', 'signals.c',
                         'station.c', 'threads.c', 'values.c')
cpu_core_sources += files('lapack/arguments.c', 'lapack/call.c', 'lapack/cholesky.c', 'lapack/eigen.c',
                          'lapack/least_squares.c', 'lapack/lu.c', 'lapack/qr.c', 'lapack/recipe.c', 'lapack/svd.c',
                          'lapack/trip.c')
cpu_core = static_library('cpu_core', cpu_core_sources, blas_source, object_sources, include_directories: root,
                          dependencies: cuda_headers, pic: true)
cpu_core_dep = declare_dependency(link_with: cpu_core, dependencies: [policy_dep, shim_libc, cuda_headers])

# Everything but an engine, so that the tests can link another. Its threads must never be unloaded.
cpu_hooks = static_library('cpu_hooks', 'attempt.c', 'binding.c', 'hooks.c', 'intercept.c', 'lapack/intercept.c',
                           'log.c', 'stubs.S', journal_sources, watch_sources, include_directories: root,
                           dependencies: cuda_headers, pic: true)
cpu_dep = declare_dependency(link_whole: cpu_hooks, dependencies: cpu_core_dep, link_args: '-Wl,-z,nodelete')

libsunzi_cpu = shared_library('sunzi-cpu', dependencies: [cpu_dep, emu_dep], install: true, install_dir: library_dir)
