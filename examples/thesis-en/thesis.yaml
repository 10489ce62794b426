title: The title of your thesis
author: Your name
university: Your university
supervisor: Your supervisor
lang: en
style: apa
layout: thesis
abstract: |
  The question, the method and the result, in a few sentences.
