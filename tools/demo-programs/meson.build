demo_matrices = declare_dependency(sources: files('matrices.c'), include_directories: root, dependencies: libm)

demo_programs = [executable('dgemm', 'dgemm.c', 'card.c', dependencies: [demo_matrices, cuda_libs])]
if has_cusolver
  demo_programs += executable('solve', 'solve.c', 'card.c', dependencies: [demo_matrices, cusolver, cuda_libs])
endif
demo_model = executable('model', 'model.c', dependencies: [demo_matrices, model_dep])
alias_target('demo', demo_programs, demo_model, libsunzi, libsunzi_cpu, sunzi)
test('demo model', demo_model, suite: 'tools')
