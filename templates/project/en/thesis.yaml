title: The title of your thesis
author: Your name
university: Your university
supervisor: Your supervisor
lang: @lang@
style: @style@
layout: thesis
abstract: |
  The question, the method and the result, in a few sentences.
