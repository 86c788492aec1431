shell_dep = declare_dependency(link_with: static_library('shell', 'shell.c', dependencies: policy_test_dep),
                               dependencies: policy_test_dep)

test('save', executable('test_save', 'test_save.c', save_sources, dependencies: shell_dep), suite: 'tools')

fakes = [executable('sunzi-fake', 'fake_engine.c', link_whole: command_lib, dependencies: command_deps)]
foreach name, major : {'cuda': '1', 'cublas': '13', 'cusolver': '12', 'nvidia-ml': '1'}
  fakes += shared_library(name, 'fake_cuda.c', soversion: major, dependencies: cuda_headers)
endforeach
fake_env = environment({'LD_LIBRARY_PATH': meson.current_build_dir()})
fake_env.prepend('PATH', meson.current_build_dir())
test('measure', executable('test_measure', 'test_measure.c', dependencies: shell_dep),
     suite: 'tools', env: fake_env, depends: fakes, timeout: 120)

test('card time', executable('test_card_time', 'test_card_time.c', link_with: command_lib,
                             link_args: '-Wl,--wrap=clock_gettime', dependencies: [policy_test_dep, command_deps, planning_dep]),
     suite: 'tools', timeout: 120)

test('corpus', executable('test_corpus', 'test_corpus.c', 'fuzz.c', log_sources, dependencies: policy_test_dep),
     suite: 'tools', workdir: meson.project_source_root())

clang = find_program('clang', required: false)
if clang.found()
  custom_target('fuzz', input: ['fuzz.c', log_sources, policy_sources[0]], output: 'fuzz', depends: builtin_inc,
                build_always_stale: true, build_by_default: false,
                command: [clang, '-g', '-O1', '-D_GNU_SOURCE', '-fsanitize=fuzzer,address,undefined',
                          '-fno-sanitize-recover=all', '-I', meson.project_source_root(), '-I', meson.project_build_root(),
                          '@INPUT@', '-o', '@OUTPUT@'])
endif

command_env = environment({'CUDA_VISIBLE_DEVICES': '', 'BUILD': meson.project_build_root()})
command_env.prepend('PATH', meson.project_build_root() / 'tools' / 'sunzi')
foreach name : ['command', 'report', 'install']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: shell_dep),
       suite: 'tools', env: command_env, depends: [sunzi, libsunzi, libsunzi_cpu], timeout: 120)
endforeach

# A sanitized library must be the first preload.
if not sanitized
  test('demo', executable('test_demo', 'test_demo.c', dependencies: shell_dep), suite: 'tools',
       env: {'CUDA_VISIBLE_DEVICES': '', 'SOURCE': meson.project_source_root(), 'BUILD': meson.project_build_root(),
             'MOCKS': mocks},
       depends: [demo_programs, demo_model, libsunzi, sunzi, fixtures])
endif

test('measure-on-gpu', bash, args: import('fs').copyfile('on_gpu.sh'),
     suite: 'gpu', depends: sunzi, is_parallel: false, timeout: 240)
