- id: thesis-cite
  name: thesis-cite check
  description: Fail on broken citations and footnotes.
  entry: thesis-cite check
  language: python
  pass_filenames: false
  files: \.(md|markdown|ya?ml|json|bib|csl)$
