title: "Testing or Rereading? Planning a Classroom Study of Retrieval Practice"
author: Jane Doe
university: Example University
faculty: Department of Psychology
course: "PSY 490: Senior Thesis"
supervisor: Dr. Richard Roe
date: 2026-05-04
lang: en-US
style: apa
layout: apa
appendices: [appendices/*.md]
keywords: [retrieval practice, forgetting, statistical power]
abstract: |
  Recalling a text often helps students remember it for longer than rereading does. This thesis
  asks how an instructor could detect that advantage in an ordinary course. It reviews the
  evidence, uses a simple model of forgetting to choose the day of the final test, and derives the
  number of students needed. No data were collected, and the model's values are illustrative. The
  resulting plan calls for a test after two weeks and 64 students in each of two groups.
