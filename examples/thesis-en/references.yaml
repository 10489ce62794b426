references:
- id: cite_001
  type: article-journal
  author:
  - {family: Dunlosky, given: John}
  - {family: Rawson, given: Katherine A.}
  - {family: Marsh, given: Elizabeth J.}
  - {family: Nathan, given: Mitchell J.}
  - {family: Willingham, given: Daniel T.}
  title: "Improving students' learning with effective learning techniques: Promising directions from cognitive and educational psychology"
  container-title: Psychological Science in the Public Interest
  volume: 14
  issue: 1
  page: 4-58
  issued: 2013
  DOI: 10.1177/1529100612453266
- id: cite_002
  type: book
  author: [{family: Ebbinghaus, given: Hermann}]
  translator: [{family: Ruger, given: Henry A.}, {family: Bussenius, given: Clara E.}]
  title: "Memory: A contribution to experimental psychology"
  publisher: Teachers College, Columbia University
  issued: 1913
  original-date: 1885
- id: cite_003
  type: article-journal
  author: [{family: Murre, given: Jaap M. J.}, {family: Dros, given: Joeri}]
  title: Replication and analysis of Ebbinghaus’ forgetting curve
  container-title: PLOS ONE
  volume: 10
  issue: 7
  number: e0120644
  issued: 2015
  DOI: 10.1371/journal.pone.0120644
- id: cite_004
  type: article-journal
  author: [{family: Roediger, given: Henry L., suffix: III}, {family: Karpicke, given: Jeffrey D.}]
  title: "Test-enhanced learning: Taking memory tests improves long-term retention"
  container-title: Psychological Science
  volume: 17
  issue: 3
  page: 249-255
  issued: 2006
  DOI: 10.1111/j.1467-9280.2006.01693.x
- id: cite_005
  type: article-journal
  author: [{family: Karpicke, given: Jeffrey D.}, {family: Roediger, given: Henry L., suffix: III}]
  title: The critical importance of retrieval for learning
  container-title: Science
  volume: 319
  issue: 5865
  page: 966-968
  issued: 2008
  DOI: 10.1126/science.1152408
- id: cite_006
  type: article-journal
  author:
  - {family: Cepeda, given: Nicholas J.}
  - {family: Pashler, given: Harold}
  - {family: Vul, given: Edward}
  - {family: Wixted, given: John T.}
  - {family: Rohrer, given: Doug}
  title: "Distributed practice in verbal recall tasks: A review and quantitative synthesis"
  container-title: Psychological Bulletin
  volume: 132
  issue: 3
  page: 354-380
  issued: 2006
  DOI: 10.1037/0033-2909.132.3.354
- id: cite_007
  type: chapter
  author: [{family: Bjork, given: Robert A.}]
  editor: [{family: Metcalfe, given: Janet}, {family: Shimamura, given: Arthur P.}]
  title: Memory and metamemory considerations in the training of human beings
  container-title: "Metacognition: Knowing about knowing"
  publisher: MIT Press
  page: 185-205
  issued: 1994
- id: cite_008
  type: book
  author: [{family: Cohen, given: Jacob}]
  title: Statistical power analysis for the behavioral sciences
  edition: 2
  publisher: Lawrence Erlbaum Associates
  issued: 1988
- id: cite_009
  type: article-journal
  author: [{family: Cohen, given: Jacob}]
  title: A power primer
  container-title: Psychological Bulletin
  volume: 112
  issue: 1
  page: 155-159
  issued: 1992
  DOI: 10.1037/0033-2909.112.1.155
- id: cite_010
  type: article-journal
  author: [{family: Wixted, given: John T.}, {family: Ebbesen, given: Ebbe B.}]
  title: On the form of forgetting
  container-title: Psychological Science
  volume: 2
  issue: 6
  page: 409-415
  issued: 1991
