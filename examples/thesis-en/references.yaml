# One entry for each source, in CSL-YAML. Cite it by its ID: <cite_001>.
references:
- id: cite_001
  type: article-journal
  author:
  - {family: Coase, given: Ronald H.}
  title: The problem of social cost
  container-title: The Journal of Law and Economics
  volume: 3
  page: 1-44
  issued: 1960
  DOI: 10.1086/466560
- id: cite_002
  type: book
  author:
  - {family: Ostrom, given: Elinor}
  title: "Governing the commons: The evolution of institutions for collective action"
  publisher: Cambridge University Press
  publisher-place: Cambridge
  issued: 1990
