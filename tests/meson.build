cmocka = dependency('cmocka', required: false)
if not cmocka.found()
  subdir_done()
endif

# In place of the user's.
test_cache = meson.current_build_dir() / 'cache'

subdir('engine')
subdir('policy')
subdir('programs')
subdir('shim')
subdir('tools')
subdir('cpu')
subdir('scripts')
