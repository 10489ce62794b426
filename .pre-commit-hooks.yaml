- id: thesis-cite
  name: thesis-cite check
  description: Fail on broken citations and footnotes.
  entry: thesis-cite check
  language: python
  pass_filenames: false
  # A pattern in `files` never matches a deleted file, and deleting one can break the thesis.
  always_run: true
