make_constants = executable('make_constants', 'math/make_constants.c', include_directories: root, native: true,
                            dependencies: meson.get_compiler('c', native: true).find_library('m'))
constants = custom_target(output: 'constants.h', command: make_constants, capture: true)

known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
all_cards = []
all_cards_apart = [] # the same, but with PTX of its own from sm_120 on
foreach arch : get_option('gpu_archs')
  sm = arch.to_lower().replace('sm_', '').replace('.', '').strip('af ')
  if sm.version_compare('<75')
    error('gpu_archs has "@0@", but takes architectures from 75 on, such as 89'.format(arch))
  elif 'sm_' + sm in known
    # The source has three variants. Architectures that share one share its PTX, which is most of the compile time.
    foreach oldest : ['75', '80', '90']
      if sm.version_compare('>=' + oldest)
        variant = oldest
      endif
    endforeach
    all_cards += '-gencode=arch=compute_@0@,code=sm_@1@'.format(variant, sm)
    all_cards_apart += '-gencode=arch=compute_@0@,code=sm_@1@'.format(sm.version_compare('>=120') ? sm : variant, sm)
  else
    message('This nvcc does not know sm_@0@, so the driver will compile PTX for such cards'.format(sm))
  endif
endforeach
# The driver compiles this for cards that came after the toolkit.
later_cards = '-gencode=arch=compute_@0@,code=compute_@0@'.format(get_option('gpu_ptx'))

# From Hopper's PTX, these would spill on sm_120.
cards_of = {'multiply_sm90': ['-gencode=arch=compute_90a,code=sm_90a'],
            'split': all_cards_apart + later_cards,
            'quick': all_cards_apart + later_cards,
            'local': all_cards_apart + later_cards}

# The C model has no fused multiply-add but those that it spells out.
nvcc_flags = ['-std=c++17', '-O3', '-fmad=false', '-Xfatbin=-compress-all', '-I' + meson.project_source_root(), '-I' + meson.project_build_root()]
# The host compiler only preprocesses. With GNU extensions, glibc from 2.41 declares functions such as cospi and rsqrt in
# conflict with the headers of older toolkits. tools/setup/toolkit.sh tries a toolkit with these flags too.
nvcc_flags += ['-allow-unsupported-compiler', '-U_GNU_SOURCE', '-D_DEFAULT_SOURCE']
# This is a quarter smaller, and every driver that runs such a toolkit's code can unpack it.
if cuda_version.version_compare('>=13.0')
  nvcc_flags += '-compress-mode=size'
endif
# Options for ptxas are stored with the PTX, and would make the driver refuse it too. So a test looks for spills.
if get_option('werror')
  nvcc_flags += '-Werror=all-warnings'
endif
bin2c = find_program(cuda_bin / 'bin2c', 'bin2c')

kernel_images = []
portable_kernels = [] # for machine_code.sh: the source of those with FP64 in only some places, and else the code
foreach path : ['certify/scan', 'certify/certify', 'certify/open', 'residues/split', 'residues/multiply_mma',
                'residues/multiply_sm90', 'residues/reconstruct', 'digits/local', 'digits/quick', 'digits/triage',
                'fp64/fp64', 'fp64/fp64_wide',
                'lapack/cholesky', 'lapack/lu', 'lapack/moves', 'lapack/qr', 'lapack/substitute', 'lapack/swap',
                'graphs/turns', 'graphs/understudy', 'lapack/probes', 'report/report', 'report/verify', 'eigen/chase',
                'eigen/checks', 'eigen/divide', 'eigen/singular']
  name = path.split('/')[1]
  cards = cards_of.get(name, all_cards + later_cards)
  if get_option('kernels_from') == ''
    fatbin = custom_target(input: path + '.cu', output: name + '.fatbin', depfile: name + '.d', depends: constants,
                           command: [nvcc, nvcc_flags, cards, '-fatbin', '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'])
  else
    fatbin = custom_target(input: meson.project_source_root() / get_option('kernels_from') / 'ptx' / name + '.fatbin',
                           output: name + '.fatbin', command: ['cp', '@INPUT@', '@OUTPUT@'])
  endif
  if name in ['local', 'quick', 'reconstruct']
    portable_kernels += files(path + '.cu')
  elif name != 'multiply_sm90'
    portable_kernels += fatbin
  endif
  kernel_images += custom_target(input: fatbin, output: name + '_image.c', capture: true,
                                 command: [bin2c, '--const', '--type', 'longlong', '--name', 'sunzi_image_' + name, '@INPUT@'])
endforeach
