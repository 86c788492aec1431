builtin_inc = custom_target('builtin.inc', input: 'builtin.conf', output: 'builtin.inc', capture: true,
                            command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
install_data('builtin.conf', install_dir: share_dir / 'sunzi')

policy_sources = [files('card.c', 'config.c', 'decide.c', 'file.c', 'name.c', 'native.c', 'options.c', 'reason.c',
                        'routine.c', 'text.c'), builtin_inc]
policy_dep = declare_dependency(include_directories: root,
                                link_with: static_library('policy', policy_sources, include_directories: root, pic: true))
