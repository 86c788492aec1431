shim_libc = [dependency('dl'), dependency('threads')]
blas_source = files('common/blas.c', 'common/lapack.c')
# What libsunzi-cpu.so shares.
journal_sources = files('common/journal.c', 'common/output.c', 'common/pending.c', 'common/record.c', 'common/settings.c',
                        'common/stack.c')
object_sources = files('common/dynamic.c', 'common/objects.c')
watch_sources = files('common/scope.c', 'common/scope_call.S', 'common/watch.c')
shim_sources = [blas_source, journal_sources, object_sources, watch_sources,
                files('absent.c', 'arguments.c', 'as_gemm.c', 'complete.c', 'dlsym.c', 'dlsym_entry.S', 'entry.c',
                      'groups.c', 'hooks.c', 'intercept.c', 'jacobi.c', 'legacy.c', 'libraries.c', 'loader.c', 'log.c',
                      'matmul.c', 'query.c', 'range.c', 'solver.c')]
shim = static_library('shim', shim_sources, include_directories: root, dependencies: cuda_headers, pic: true)

# Everything but an engine, so that the tests can link another. The log's thread must never be unloaded.
shim_exports = meson.current_source_dir() / 'exports.map'
shim_dep = declare_dependency(link_whole: shim, dependencies: [policy_dep, shim_libc],
                              link_args: ['-Wl,--version-script=' + shim_exports, '-Wl,-z,nodelete'])

libsunzi = shared_library('sunzi', dependencies: [shim_dep, emu_dep], link_depends: shim_exports, install: true,
                          install_dir: library_dir)
