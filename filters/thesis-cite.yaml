# A pandoc defaults file: pandoc --defaults thesis-cite.yaml chapters/*.md --bibliography … -o …
filters:
- thesis-cite
standalone: true
metadata:
  link-citations: true
