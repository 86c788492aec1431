problem_library = static_library('problems', 'families.c', 'problem.c', 'systems.c', constants, include_directories: root)
problems = declare_dependency(link_with: problem_library, sources: constants, dependencies: [cmocka, model_dep])

# Linked statically where it can be: as a shared library, MPFR spends much of its time finding its thread-local flags.
mpfr = [dependency('mpfr', required: false, static: true), dependency('gmp', required: false)]
accuracy_tests = ['arithmetic', 'lines', 'grids', 'tiles', 'digits', 'slabs', 'model', 'certificate', 'local', 'refining',
                  'norm', 'routines']
if mpfr[0].found() and mpfr[1].found()
  exact = static_library('exact', 'decision.c', 'exact.c', constants, include_directories: root, dependencies: mpfr)
  foreach name : accuracy_tests
    test(name, executable('test_' + name, 'test_' + name + '.c', link_with: exact, dependencies: [problems, mpfr]),
         suite: 'engine', timeout: 300)
  endforeach
  # It links these libraries into programs of its own, which have no sanitizer's runtime.
  if get_option('b_sanitize') == 'none'
    test('mutants', find_program('python3'), suite: 'engine', timeout: 300, priority: 1,
         args: [files('mutants.py'), meson.project_build_root(), exact, problem_library, model, planning, '--',
                cc.cmd_array()])
  endif
else
  foreach name : accuracy_tests + ['mutants']
    test(name, find_program('sh'), args: ['-c', 'echo "needs MPFR and GMP"; exit 77'], suite: 'engine')
  endforeach
endif

# Any card then runs as a Turing card would, and the model must too.
only_turing_code = get_option('gpu_archs') == [] and get_option('gpu_ptx') == '75'
on_gpu = static_library('on_gpu', 'on_gpu.c', 'scene.c', dependencies: [problems, cuda_headers],
                        c_args: '-DONLY_TURING_CODE=@0@'.format(only_turing_code.to_int()))
foreach name : ['kernels', 'digits', 'streams', 'memory', 'graphs', 'process', 'solvers']
  test('gpu_' + name,
       executable('gpu_' + name, 'gpu_' + name + '.c', link_with: on_gpu, dependencies: [problems, emu_dep, cuda_libs]),
       suite: 'gpu', is_parallel: false, timeout: 600)
endforeach

# Both stand between a walk and its visitor: one to plant faults, and the other to find the first step that differs.
spectra = declare_dependency(sources: 'spectra.c', link_args: '-Wl,--wrap=sunzi_walk', dependencies: problems)
test('spectra', executable('test_spectra', 'test_spectra.c', dependencies: spectra), suite: 'engine', timeout: 300)
test('gpu_spectra', executable('gpu_spectra', 'gpu_spectra.c', link_with: on_gpu,
                               dependencies: [spectra, emu_dep, cuda_libs]),
     suite: 'gpu', is_parallel: false, timeout: 600)

# Both stand between a walk and its visitor: one to plant faults, and the other to find the first look that differs.
singular = declare_dependency(sources: 'singular.c', link_args: '-Wl,--wrap=sunzi_walk', dependencies: problems)
test('svd', executable('test_svd', 'test_svd.c', dependencies: singular), suite: 'engine', timeout: 300)
test('gpu_svd', executable('gpu_svd', 'gpu_svd.c', link_with: on_gpu, dependencies: [singular, emu_dep, cuda_libs]),
     suite: 'gpu', is_parallel: false, timeout: 600)

# A Cholesky kernel whose last bit is wrong. With its image in the program, the linker leaves the engine's own out.
fault = 's/value{root.plain.size, 0}/value{bits_double(double_bits(root.plain.size) ^ 1), 0}/'
faulty_source = custom_target(input: '../../ptx/lapack/cholesky.cu', output: 'faulty_cholesky.cu', capture: true,
                              command: ['sed', fault, '@INPUT@'])
faulty_fatbin = custom_target(input: faulty_source, output: 'faulty_cholesky.fatbin', depfile: 'faulty_cholesky.d',
                              depends: constants,
                              command: [nvcc, nvcc_flags, '-gencode=arch=compute_90,code=sm_90', '-fatbin',
                                        '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'])
faulty_image = custom_target(input: faulty_fatbin, output: 'faulty_cholesky_image.c', capture: true,
                             command: [bin2c, '--const', '--type', 'longlong',
                                       '--name', 'sunzi_image_cholesky', '@INPUT@'])
test('gpu_self_test', executable('gpu_self_test', 'gpu_self_test.c', link_with: on_gpu,
                                 link_args: '-Wl,--wrap=sunzi_answer_of', dependencies: [problems, emu_dep, cuda_libs]),
     suite: 'gpu', is_parallel: false, timeout: 600)
test('gpu_planted_fault', executable('gpu_planted_fault', 'gpu_planted_fault.c', faulty_image, link_with: on_gpu,
                                     dependencies: [problems, emu_dep, cuda_libs]),
     suite: 'gpu', is_parallel: false)

test('plan', executable('test_plan', 'test_plan.c', dependencies: problems), suite: 'engine')

reference = static_library('reference', 'dense.c', 'reference.c', dependencies: [problems, dependency('dl')])
foreach name : ['solvers', 'ratios']
  test(name, executable('test_' + name, 'test_' + name + '.c', link_with: reference, dependencies: problems),
       suite: 'engine', timeout: 120)
endforeach
test('residuals', executable('test_residuals', 'test_residuals.c', dependencies: problems,
                             link_args: '-Wl,--wrap=sunzi_model_probe_product'), suite: 'engine', timeout: 120)
test('memo', executable('test_memo', 'test_memo.c', dependencies: problems, link_args: '-Wl,--wrap=sunzi_recall'),
     suite: 'engine', timeout: 120)

# The tests link it, so the engine's dlopen finds it by its name.
mock_driver = shared_library('cuda', 'mock/device.c', 'mock/graphs.c', 'mock/memory.c', 'mock/streams.c', constants,
                             soversion: '1', include_directories: root, dependencies: cuda_headers)
scenarios = declare_dependency(sources: [files('scenario.c'), constants], link_with: mock_driver,
                               link_args: '-Wl,--wrap=pthread_create,--wrap=nanosleep',
                               dependencies: [cmocka, cuda_headers])
foreach name : ['driver', 'pool', 'capture', 'failures', 'threads']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [scenarios, emu_dep]), suite: 'engine',
       timeout: 120)
endforeach

# Both stand between the engine and the mock: one to compute what is launched, and the other to hold it up.
test('self_test_cases', executable('test_self_test_cases', 'test_self_test_cases.c',
                                   dependencies: [scenarios, emu_dep, model_dep],
                                   link_args: '-Wl,--wrap=sunzi_walk,--wrap=sunzi_launch,--wrap=sunzi_model_choose,' +
                                              '--wrap=sunzi_case,--wrap=clock_gettime'),
     args: get_option('b_sanitize') == 'none' ? [] : ['hopper_*'], # the rest only runs the model again
     suite: 'engine', env: {'XDG_CACHE_HOME': '/dev/null'}, timeout: 120)
self_test_wraps = '-Wl,--wrap=sunzi_enqueue,--wrap=sunzi_case,--wrap=sunzi_fill_case,--wrap=sunzi_answer_of,--wrap=clock_gettime'
test('self_test', executable('test_self_test', 'test_self_test.c', dependencies: [scenarios, emu_dep, libm],
                             link_args: self_test_wraps), suite: 'engine', timeout: 120)
vouch = executable('vouch', 'vouch.c', constants, link_with: mock_driver, dependencies: [emu_dep, cuda_headers])

benchmark('engine overhead', executable('overhead', 'overhead.c', dependencies: [scenarios, emu_dep]), verbose: true)
test('solver_plans', executable('test_solver_plans', 'test_solver_plans.c', dependencies: [scenarios, emu_dep, problems]),
     suite: 'engine', timeout: 120)

# The threaded tests again, with ThreadSanitizer. This borrows the build's kernels, which would take minutes to repeat.
# On a kernel that randomises addresses widely, the sanitizer runs only with that turned off.
tsan = ['-fsanitize=thread', '-g', '-O1']
has_tsan = get_option('b_sanitize') == 'none' and cc.links('int main(void) { return 0; }', args: tsan, name: 'TSan')
tsan_launcher = run_command('sh', '-c', 'setarch -R true', check: false).returncode() == 0 ? ['setarch', '-R'] : []
tsan_env = {'TSAN_OPTIONS': 'halt_on_error=1 atexit_sleep_ms=0'}
if has_tsan
  tsan_engine = declare_dependency(
    link_with: static_library('emu_tsan', emu_sources, constants, objects: emu.extract_objects(kernel_images),
                              c_args: tsan, include_directories: root, dependencies: cuda_headers,
                              link_with: [planning, answers], pic: true),
    compile_args: tsan, link_args: tsan, include_directories: root, dependencies: shim_libc)
  test('threads under TSan', find_program('env'), suite: ['engine', 'threads'], env: tsan_env, timeout: 120,
       args: [tsan_launcher, executable('test_threads_tsan', 'test_threads.c', dependencies: [scenarios, tsan_engine])])
  test('self_test under TSan', find_program('env'), suite: ['engine', 'threads'], env: tsan_env, timeout: 120,
       args: [tsan_launcher, executable('test_self_test_tsan', 'test_self_test.c', link_args: self_test_wraps,
                                        dependencies: [scenarios, tsan_engine, libm]), '*thread*'])
endif

# Each toolkit allots registers in its own way. The kernels are kept free of spills for CI's, and for the one we fetch.
forbids_spills = '-DFORBIDS_SPILLS=@0@'.format((cuda_version in ['13.0', '13.4']).to_int())
test('shared_memory', executable('test_shared_memory', 'test_shared_memory.c', dependencies: problems, c_args: forbids_spills),
     workdir: meson.project_build_root() / 'ptx', depends: kernel_images, suite: 'engine')

# It compiles kernels again, and the sanitizers would see nothing of it.
if get_option('b_sanitize') == 'none' and ' '.join(all_cards).contains('sm_89')
  test('machine_code', find_program('machine_code.sh'), args: [portable_kernels, '--', nvcc.full_path(), nvcc_flags],
       depends: constants, suite: 'engine', timeout: 300, priority: 1)
endif
