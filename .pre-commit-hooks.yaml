- id: archfix
  name: archfix
  description: Lists what would break the build on the target toolchain.
  entry: archfix check
  language: python
  # Rules follow includes and variables across files, so the whole tree is checked.
  pass_filenames: false
  always_run: true
