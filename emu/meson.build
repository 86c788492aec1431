# Pure functions.
planning_sources = files('plan/cost.c', 'plan/describe.c', 'plan/launches.c', 'plan/layout.c', 'plan/memo.c',
                         'plan/plan.c', 'plan/prepare.c', 'plan/route.c', 'plan/traits.c', 'routines/band.c',
                         'routines/bulges.c', 'routines/cholesky.c', 'routines/conquer.c', 'routines/eigen.c',
                         'routines/eigen_check.c', 'routines/invert.c', 'routines/lu.c', 'routines/multiply.c',
                         'routines/operations.c', 'routines/panels.c', 'routines/polar.c', 'routines/qr.c',
                         'routines/rank_2k.c', 'routines/routines.c', 'routines/solve.c', 'routines/svd.c',
                         'routines/svd_check.c', 'routines/svd_graded.c', 'routines/verify.c',
                         'self_test/cases.c')
planning = static_library('planning', planning_sources, constants, include_directories: root, pic: true,
                          dependencies: dependency('threads'))
planning_dep = declare_dependency(link_with: planning, include_directories: root)

model_sources = files('model/block.c', 'model/choose.c', 'model/local.c', 'model/lu.c', 'model/model.c',
                      'model/moves.c', 'model/probes.c', 'model/product.c', 'model/qr.c', 'model/refine.c',
                      'model/singular.c', 'model/spectra.c')
model = static_library('model', model_sources, constants, include_directories: root, link_with: planning, pic: true)
model_dep = declare_dependency(link_with: model, include_directories: root, dependencies: libm)

emu_sources = files('device/backing.c', 'device/context.c', 'device/device.c', 'device/diagnosis.c', 'device/driver.c',
                    'device/graph.c', 'device/janitor.c', 'device/kernels.c', 'device/ledger.c', 'device/plain.c',
                    'device/pool.c', 'device/ticket.c', 'device/tie.c', 'enqueue.c', 'run.c',
                    'self_test/cache.c', 'self_test/gate.c', 'self_test/on_card.c')
emu = static_library('emu', emu_sources, constants, kernel_images,
                     include_directories: root, dependencies: cuda_headers, link_with: planning, pic: true)

# The self-test's answers. Only a cross build must compile the C model a second time for them.
if meson.is_cross_build()
  make_answers = executable('make_answers', 'self_test/make_answers.c', model_sources, planning_sources, constants,
                            c_args: ['-D_GNU_SOURCE', '-ffp-contract=off'], include_directories: root, native: true,
                            dependencies: meson.get_compiler('c', native: true).find_library('m'))
else
  make_answers = executable('make_answers', 'self_test/make_answers.c', constants, dependencies: model_dep)
endif
answers_source = custom_target(input: [emu.extract_all_objects(recursive: false),
                                       planning.extract_all_objects(recursive: false)],
                               output: 'answers.c', command: [make_answers, '@INPUT@'], capture: true)
answers = static_library('answers', answers_source, include_directories: root, pic: true)

emu_dep = declare_dependency(link_with: [emu, answers], include_directories: root,
                             dependencies: [dependency('dl'), dependency('threads')])
