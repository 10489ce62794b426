title: Der Titel Ihrer Arbeit
author: Ihr Name
university: Ihre Hochschule
supervisor: Ihre Betreuung
lang: @lang@
style: @style@
layout: thesis
abstract: |
  Fragestellung, Vorgehen und Ergebnis in wenigen Sätzen.
