# Builds classify, with its model inside, and a section for it. docs/building.md has the commands.
project('classify', 'c', meson_version: '>= 0.63')

inlay = dependency('inlay')
tools = dependency('inlay', native: true).get_variable('bindir')
compile = find_program('inlay-compile', dirs: tools, native: true)
section = find_program('inlay-section', dirs: tools, native: true)

classifier = custom_target(
  input: 'classifier.onnx',
  output: ['classifier.inlay', 'classifier.o', 'classifier.h'],
  depfile: 'classifier.d',
  depend_files: 'classifier.rsp',
  command: [compile, '@INPUT@', '@' + meson.current_source_dir() / 'classifier.rsp',
            '-o', '@OUTPUT0@', '--object', '@OUTPUT1@', '--header', '@OUTPUT2@',
            '--depfile', '@DEPFILE@'],
)

custom_target(
  input: [classifier[0], 'tuned.npz'],
  output: 'tuned.section',
  depfile: 'tuned.d',
  command: [section, 'make', '@INPUT0@', '--from', '@INPUT1@', '-o', '@OUTPUT@',
            '--depfile', '@DEPFILE@'],
  build_by_default: true,
)

executable('classify', 'classify.c', classifier[1], classifier[2], dependencies: inlay)
