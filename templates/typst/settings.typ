// The writer's settings, and the measures that follow from them.

#let settings = json("settings.json")
#let words = settings.words
#let ours = not settings.own-template
#let apa = ours and settings.layout == "apa"
#let thesis = ours and settings.layout == "thesis"
#let wants(part) = part in settings.parts

#let size = settings.size * 1pt
#let margins = settings.margins.pairs().map(((side, length)) => (side, length * 1mm)).to-dict()
#let (paper-width, paper-height) = settings.paper.map(length => length * 1mm)
#let text-width = paper-width - margins.left - margins.right
#let text-height = paper-height - margins.top - margins.bottom

// Typst's leading is the gap between lines, and our lines are 1em high. Single spacing has a gap
// too, as in a word processor.
#let single = 0.2em
#let leading = calc.max(settings.spacing - 1, 0.2 + (settings.spacing - 1) * 0.6) * 1em
#let indent = 0.5in
