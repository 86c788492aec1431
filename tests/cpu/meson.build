fs = import('fs')
# Debian's four libraries. Those of 64 bits have the same symbols as the others.
blas_root = '/usr/lib' / host_machine.cpu_family() + '-linux-gnu'
blas_files = {'reference': blas_root / 'blas/libblas.so.3', 'reference-64': blas_root / 'blas64/libblas64.so.3',
              'openblas-32': blas_root / 'openblas-pthread/libopenblas.so.0',
              'openblas-64': blas_root / 'openblas64-pthread/libopenblas64.so.0'}

cpu_mock = static_library('cpu_mock', 'mock_driver.c', 'mock_engine.c', '../../emu/device/janitor.c', constants,
                          include_directories: root, dependencies: cuda_headers, pic: true)
cpu_mock_dep = declare_dependency(link_whole: cpu_mock, dependencies: model_dep)
cpu_problem = declare_dependency(link_with: static_library('cpu_problem', 'problem.c', include_directories: root),
                                 dependencies: [cpu_core_dep, process, libm])
cpu_on_mock = shared_library('sunzi-cpu-mock', dependencies: [cpu_dep, cpu_mock_dep])

run_cpu = [fs.copyfile('run'), fs.copyfile('wheels.py'), fs.copyfile('wheels_lapack.py'), fs.copyfile('beside_cuda.py')]
test('cpu programs', bash, args: run_cpu[0], suite: 'gpu', depends: [run_cpu, libsunzi_cpu, programs],
     is_parallel: false, timeout: 900)

cpu_env = {'REFERENCE': blas_files['reference'], 'OPENBLAS': blas_files['openblas-32'],
           'OPENBLAS_64': blas_files['openblas-64'], 'OPENBLAS_NUM_THREADS': '1', 'SIZE': '24', 'ORDERS': '2 3',
           'KINDS': '3 13', 'XDG_CACHE_HOME': test_cache,
           'XDG_CONFIG_HOME': meson.current_build_dir(), 'PRELOAD': runtime + ' ' + cpu_on_mock.full_path()}
# Where tools/check puts NumPy and SciPy.
wheels_python = meson.project_source_root() / '.toolkit/venv/bin/python'
if fs.exists(wheels_python)
  cpu_env += {'PYTHON': wheels_python}
endif
cpu_checks = ['xblat3d', 'xblat3z', 'xdcblat3', 'xzcblat3', 'wheels', 'wheels_lapack']
if not sanitized
  cpu_checks += ['xlintstd', 'xlintstz', 'xeigtstd', 'xeigtstz']
endif
foreach name : cpu_checks
  test(name + ' on the mock card', bash, args: [run_cpu[0], name], suite: 'cpu', depends: [run_cpu, cpu_on_mock],
       env: cpu_env + {'ASAN_OPTIONS': 'detect_leaks=0'}, timeout: 120)
endforeach

marked = custom_target(output: 'marked', command: [files('fixtures/build.sh'), '@OUTPUT@', cc.cmd_array()],
                       depend_files: files('fixtures/front.c', 'fixtures/marked.c', 'fixtures/marked.h',
                                           'fixtures/steps.c', 'fixtures/user.c'))
test_binding = executable('test_binding', 'test_binding.c', dependencies: process)
test('cpu binding', test_binding, suite: 'cpu', depends: [marked, cpu_on_mock], timeout: 120,
     env: cpu_env + {'MARKED': marked.full_path(), 'LAUNCHER': 'env', 'ASAN_OPTIONS': 'detect_leaks=0'})

if not sanitized
  test('cpu forwarding on aarch64', find_program('aarch64.sh'),
       args: [test_binding, meson.project_build_root(), cuda_include],
       suite: 'cpu', depends: cpu_on_mock, timeout: 300)
endif

foreach name, file : blas_files
  if not fs.exists(file)
    subdir_done()
  endif
endforeach
subdir('fixtures')

test('cpu pipeline', executable('test_pipeline', 'test_pipeline.c', dependencies: [cpu_problem, cpu_mock_dep]),
     suite: 'cpu', env: cpu_env, timeout: 120)

test('cpu host', executable('test_host', 'test_host.c', dependencies: [shell_dep, cpu_core_dep, cpu_mock_dep]),
     suite: 'cpu', env: cpu_env)

on_mock_card = cpu_env + {'LD_PRELOAD': cpu_env['PRELOAD'], 'EVERY': every_blas.full_path()}
test('cpu symbols', executable('test_symbols', 'test_symbols.c', dependencies: cpu_problem),
     suite: 'cpu', env: on_mock_card, depends: [cpu_on_mock, every_blas], timeout: 120)
lapack_files = {'LAPACK': blas_root / 'lapack/liblapack.so.3', 'LAPACK_64': blas_root / 'lapack64/liblapack64.so.3',
                'LAPACKE': blas_root / 'liblapacke.so.3', 'LAPACKE_64': blas_root / 'liblapacke64.so.3'}
if fs.exists(lapack_files['LAPACK_64']) and fs.exists(lapack_files['LAPACKE']) and fs.exists(lapack_files['LAPACKE_64'])
  lapack_problem = static_library('lapack_problem', 'lapack_problem.c', include_directories: root)
  foreach name : ['lapack', 'lapack_failures']
    test('cpu ' + name.replace('_', ' '),
         executable('test_' + name, 'test_' + name + '.c', link_with: lapack_problem, dependencies: cpu_problem),
         suite: 'cpu', env: on_mock_card + lapack_files + {'EVERY_LAPACK': every_lapack.full_path()},
         depends: [cpu_on_mock, every_lapack], timeout: 120)
  endforeach
endif
foreach name : ['process', 'arithmetic', 'signals']
  test('cpu ' + name, executable('test_' + name, 'test_' + name + '.c', export_dynamic: true,
                                 dependencies: [cpu_problem, blas_deps['reference'], dependency('openmp')]),
       suite: 'cpu', env: on_mock_card, depends: cpu_on_mock, workdir: meson.current_build_dir(), timeout: 120)
endforeach

test('cpu loading', executable('test_loading', 'test_loading.c', dependencies: process),
     suite: 'cpu', workdir: meson.current_build_dir() / 'fixtures', timeout: 120,
     depends: [cpu_fixtures, cpu_on_mock, libsunzi_cpu, libsunzi, marked, sunzi],
     env: cpu_env + {'RUNTIME': runtime, 'FIXTURES': mocks, 'SUNZI': sunzi.full_path(), 'ASAN_OPTIONS': 'detect_leaks=0',
                     'LIBSUNZI': libsunzi.full_path(), 'LIBSUNZI_CPU': libsunzi_cpu.full_path(),
                     'MARKED': marked.full_path()})

with_command = environment(cpu_env)
with_command.prepend('PATH', meson.current_build_dir())
test('cpu command', executable('test_command', 'test_command.c', dependencies: shell_dep), suite: 'cpu', env: with_command,
     depends: executable('sunzi-on-mock', link_whole: command_lib, dependencies: [command_deps, cpu_mock_dep]))

cpu_overhead = executable('overhead', 'overhead.c', object_sources, include_directories: root,
                          dependencies: dependency('dl'))
foreach log : ['off', 'summary']
  benchmark('cpu overhead, log ' + log, cpu_overhead, args: blas_files['reference'], depends: libsunzi_cpu,
            env: {'LD_PRELOAD': libsunzi_cpu.full_path(), 'SUNZI_LOG': log})
endforeach
