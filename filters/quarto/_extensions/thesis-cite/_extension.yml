title: thesis-cite
author: The thesis-cite developers
version: 0.1.0
quarto-required: ">=1.4.0"
contributes:
  filters:
    - thesis-cite.lua
