name: Thesis
on: [push, pull_request]

permissions:
  contents: read

env:
  # What pip installs thesis-cite from: git+https://HOST/OWNER/thesis-cite@TAG, or a wheel's path.
  THESIS_CITE_SOURCE: @source@

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # the check reads past merges, in which two works may have got one ID
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install thesis-cite
        run: pip install "${THESIS_CITE_SOURCE:?set it in this file or as a repository variable}"
      - run: thesis-cite check --format github
      - run: thesis-cite build --to pdf,docx
      - uses: actions/upload-artifact@v7
        with:
          name: thesis
          path: build/
