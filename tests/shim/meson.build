cuda_include = cuda_root / 'include'
fixtures = custom_target(output: 'mocks', command: [files('fixtures/build.sh'), '@OUTPUT@', cuda_include, cc.cmd_array()],
                         depend_files: files('fixtures/loading.c', 'fixtures/mock.h', 'fixtures/mock_cublas.c',
                                             'fixtures/mock_runtime.c', 'fixtures/plugin.c', 'fixtures/profiler.c',
                                             'fixtures/mock_cusolver.c', 'fixtures/mock_library.h', 'fixtures/solver_plugin.c',
                                             '../../policy/routine.h', '../../policy/routines.def', '../../shim/libraries.def',
                                             'fixtures/race.c', 'fixtures/tracer.c', 'fixtures/weak.c', 'fixtures/wrapper.c',
                                             'fixtures/mock_runtime.h', '../../shim/queries.def',
                                             '../programs/reference_spectral.c', '../../policy/routine.c',
                                             '../programs/reference.c', '../programs/reference_lapack.c', '../../shim/entry.c',
                                             '../../shim/entry.h', '../../shim/common/signatures.h', '../../shim/symbols.def'))
mocks = fixtures.full_path()

# The shim on an engine that computes on the host.
host_preload = shared_library('sunzi_host', 'engine.c', dependencies: [shim_dep, libm], link_depends: shim_exports)

# ASan must come before every other preload. Its leak check would blame us for other people's programs.
sanitized = get_option('b_sanitize') != 'none'
runtime = ''
if get_option('b_sanitize').contains('address')
  runtime = run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip()
endif
shim_env = {'FIXTURES': mocks, 'RUNTIME': runtime, 'LAUNCHER': 'env', 'XDG_CONFIG_HOME': mocks,
            'XDG_CACHE_HOME': test_cache}
on_mocks = shim_env + {'LD_LIBRARY_PATH': mocks + ':' + mocks / 'lt'}

process = declare_dependency(include_directories: root, dependencies: cmocka,
                             link_with: static_library('process', 'process.c', include_directories: root,
                                                       dependencies: cmocka))
preloaded = declare_dependency(dependencies: [process, cuda_libs, shim_libc],
                               link_with: static_library('preloaded', 'preloaded.c', '../../shim/entry.c',
                                                         '../../shim/common/lapack.c', '../../policy/routine.c',
                                                         dependencies: [process, cuda_headers]))

foreach name, preload : {'forwarding': libsunzi, 'calls': host_preload, 'routines': host_preload,
                         'matmul': host_preload, 'solver': host_preload, 'lapack': host_preload, 'log': host_preload,
                         'graphs': host_preload, 'spectral': host_preload}
  test('shim ' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: preloaded), suite: 'shim',
       env: on_mocks + {'LD_PRELOAD': runtime + ' ' + preload.full_path()}, depends: [fixtures, preload])
endforeach

test_loading = executable('test_loading', 'test_loading.c', dependencies: process)
test('shim loading', test_loading, suite: 'shim', env: shim_env + {'PRELOAD': libsunzi.full_path()},
     depends: [fixtures, libsunzi])

test('shim objects', executable('test_objects', 'test_objects.c', object_sources, dependencies: [process, shim_libc],
                                link_args: '-Wl,-z,max-page-size=0x200000'), suite: 'shim')

# The programs of the GPU checks. Only their cuBLASLt is real, since its descriptors work without a GPU.
foreach name : compiled_checks
  test(name + ' on the host', bash, args: [run_programs, name], suite: 'shim', depends: [fixtures, host_preload, programs],
       timeout: 120,
       env: shim_env + {'PRELOAD': runtime + ' ' + host_preload.full_path(), 'ASAN_OPTIONS': 'detect_leaks=0',
                        'LD_LIBRARY_PATH': ':'.join([mocks] + cuda_lib_dirs)})
endforeach

model_preload = shared_library('sunzi_model', 'model_engine.c', dependencies: [shim_dep, model_dep, planning_dep],
                               link_depends: shim_exports)
foreach name, orders : {'solvers': '5 40', 'spectral': '5 20'}
  test(name + ' on the host', bash, args: [run_programs, name], suite: 'shim', timeout: 120,
       depends: [fixtures, model_preload, programs],
       env: shim_env + {'PRELOAD': runtime + ' ' + model_preload.full_path(), 'ASAN_OPTIONS': 'detect_leaks=0',
                        'LD_LIBRARY_PATH': ':'.join([mocks] + cuda_lib_dirs), 'ORDERS': orders})
endforeach

# The whole preload, with its own engine on the mock driver. TSan too must come before every other preload.
if has_tsan
  tsan_preload = shared_library('sunzi_tsan', shim_sources, policy_sources, dependencies: [tsan_engine, cuda_headers],
                                link_args: '-Wl,--version-script=' + shim_exports, link_depends: shim_exports)
  tsan_runtime = run_command(cc.cmd_array(), '-print-file-name=libtsan.so', check: true).stdout().strip()
  test('shim threads under TSan', vouch, suite: ['shim', 'threads'], env: on_mocks + tsan_env,
       depends: [fixtures, tsan_preload],
       args: [tsan_launcher, 'env', 'LD_PRELOAD=' + tsan_runtime + ' ' + tsan_preload.full_path(),
              executable('test_races', 'test_races.c', c_args: tsan, link_args: tsan, link_with: mock_driver,
                         dependencies: preloaded)])
endif

if not sanitized
  null_handle = executable('null_handle', 'null_handle.c', dependencies: [cuda_libs, shim_libc])
  test('shim library', executable('test_library', 'test_library.c', '../../shim/entry.c', dependencies: process),
       suite: 'shim', depends: [fixtures, libsunzi, null_handle], timeout: 120,
       env: shim_env + {'PRELOAD': libsunzi.full_path(), 'NULL_HANDLE': null_handle.full_path()})
  test('shim loading on aarch64', find_program('aarch64.sh'), args: [test_loading, meson.project_build_root(), cuda_include],
       suite: 'shim', depends: host_preload, timeout: 300)
  test('shim on a small stack', vouch, args: executable('test_small_stack', 'test_small_stack.c', dependencies: preloaded),
       suite: 'shim', depends: [fixtures, libsunzi, mock_driver],
       env: shim_env + {'LD_PRELOAD': libsunzi.full_path() + ' ' + mock_driver.full_path(),
                        'LD_LIBRARY_PATH': on_mocks['LD_LIBRARY_PATH'], 'SUNZI_MODE': 'force'})
  benchmark('overhead', vouch, args: executable('overhead', 'overhead.c', dependencies: preloaded),
            depends: [fixtures, libsunzi, mock_driver],
            env: shim_env + {'LD_PRELOAD': libsunzi.full_path() + ' ' + mock_driver.full_path(),
                             'LD_LIBRARY_PATH': on_mocks['LD_LIBRARY_PATH'],
                             'SUNZI_POLICY': meson.current_source_dir() / 'fixtures' / 'slow_fp64.conf'})
endif
