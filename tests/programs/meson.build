# Ordinary CUDA programs. They run here on a GPU, and in tests/shim on mocks.
programs = [
  executable('entry_points', 'entry_points.c', 'buffers.c', 'prototypes.c', 'reference.c', '../../shim/entry.c',
             include_directories: root, dependencies: [cuda_libs, libm]),
  executable('matmul', 'matmul.c', 'buffers.c', include_directories: root, dependencies: [cuda_libs, libm]),
  executable('legacy', 'legacy.c', 'buffers.c', include_directories: root, dependencies: [cuda_libs, shim_libc]),
  executable('has_gpu', 'has_gpu.c', dependencies: cuda_libs),
  shared_library('netlib_adapter', 'netlib_adapter.c', 'buffers.c', include_directories: root, dependencies: cuda_libs),
]

if has_cusolver
  programs += executable('cholesky', 'cholesky.c', 'arities.c', 'buffers.c', 'reference.c', 'reference_lapack.c',
                         '../../shim/entry.c', include_directories: root,
                         dependencies: [cusolver, cuda_libs, libm, shim_libc])
  programs += executable('solvers', 'solvers.c', 'buffers.c', 'dense.c', 'solver_calls.c', 'solver_problem.c',
                         'solver_residuals.c', '../../shim/entry.c', '../../policy/routine.c',
                         include_directories: root, dependencies: [cusolver, cuda_libs, libm, shim_libc])
  programs += executable('spectral', 'spectral.c', 'buffers.c', 'dense.c', 'solver_calls.c', 'spectral_problem.c',
                         '../../shim/entry.c', '../../policy/routine.c',
                         include_directories: root, dependencies: [cusolver, cuda_libs, libm, shim_libc])
endif

# Its runtime is linked statically, for machines that have a GPU and no Fortran.
gfortran = find_program('gfortran', required: false)
if gfortran.found()
  link_args = []
  foreach folder : cuda_lib_dirs
    link_args += ['-L' + folder, '-Wl,-rpath,' + folder]
  endforeach
  if host_machine.cpu_family() == 'x86_64'
    link_args += ['-Wl,-Bstatic', '-l:libgfortran.a', '-l:libquadmath.a', '-Wl,-Bdynamic']
  endif
  programs += custom_target(input: 'fortran.f90', output: 'fortran', build_by_default: true,
                            command: [gfortran, '-O1', '-static-libgfortran', '@INPUT@', '-o', '@OUTPUT@', link_args,
                                      '-Wl,--as-needed', '-lcublas', '-lcudart'])
endif

programs += [import('fs').copyfile('frameworks.py'), import('fs').copyfile('hard_matrices.py')]
run_programs = import('fs').copyfile('run')
bash = find_program('bash')

compiled_checks = ['entry_points', 'as_gemm', 'matmul', 'legacy', 'cholesky', 'fortran', 'xblat2d', 'xblat2z', 'xblat3d', 'xblat3z']
foreach name : compiled_checks + ['solvers', 'spectral', 'hard_matrices', 'pytorch', 'pytorch_graphs', 'cupy', 'jax']
  test(name, bash, args: [run_programs, name], depends: [programs, libsunzi], suite: 'gpu', timeout: 150)
endforeach
