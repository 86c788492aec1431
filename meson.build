project('sunzi', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0.0',
        default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2', 'libdir=lib',
                          'b_ndebug=if-release'])

cc = meson.get_compiler('c')
# The C model must round as the kernels do, so no multiply and add may be fused behind its back.
# -fno-math-errno keeps a square root an instruction, so that the libraries need no libm.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-fvisibility=hidden', '-Wshadow',
                      language: 'c')
root = include_directories('.')

# pip puts what meson-python takes for datadir in the prefix itself, so a wheel installs the same tree as Meson does.
is_wheel = get_option('wheel')
library_dir = is_wheel ? get_option('datadir') / 'lib' : get_option('libdir')
share_dir = is_wheel ? get_option('datadir') / 'share' : get_option('datadir')
man_dir = is_wheel ? share_dir / 'man' : get_option('mandir')

nvcc_name = get_option('nvcc')
if nvcc_name == ''
  nvcc_name = run_command(find_program('python'), '-c', 'import nvidia.cu13; print(nvidia.cu13.__path__[0])',
                          check: true).stdout().strip() / 'bin/nvcc'
endif
nvcc = find_program(nvcc_name)
# The command may be a link or a wrapper, so it is asked where its toolkit is.
nvcc_steps = run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
cuda_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if cuda_version.version_compare('<12.0')
  error('Sunzi needs CUDA 12.0 or later, and @0@ is @1@. tools/demo fetches a toolkit'.format(nvcc.full_path(), cuda_version))
endif
cuda_bin = nvcc_steps.split('#$ _HERE_=')[1].split('\n')[0]
cuda_root = '#$ TOP=' in nvcc_steps ? nvcc_steps.split('#$ TOP=')[1].split('\n')[0] : cuda_bin / '..'
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])
libm = cc.find_library('m')

subdir('ptx')
subdir('emu')
subdir('policy')
subdir('shim')
subdir('cpu')
subdir('tools')
if is_wheel
  subdir_done()
endif

# Only the demo and the tests link to CUDA.
cuda_lib_dirs = [cuda_root / 'lib64', cuda_root / 'lib']
cuda_libs = [cuda_headers]
foreach name : ['cudart', 'cublas', 'cublasLt']
  cuda_libs += cc.find_library(name, dirs: cuda_lib_dirs)
endforeach
cuda_libs = declare_dependency(dependencies: cuda_libs)
# Not every toolkit has it.
cusolver = cc.find_library('cusolver', dirs: cuda_lib_dirs, required: false)
has_cusolver = cusolver.found() and cc.has_header('cusolverDn.h', dependencies: cuda_headers)

subdir('tools/demo-programs')
subdir('tests')
