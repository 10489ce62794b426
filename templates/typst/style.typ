// The look of the text in our three layouts.

#import "settings.typ": *
#import "elements.typ": break-anywhere, single-spaced

#let paragraph-gap = if apa { leading } else { leading + 0.55em }

// Pandoc sets a caption on a line of its own.
#let trimmed(body) = if body.has("children") and body.children.at(0, default: none) == [ ] {
  body.children.slice(1).join()
} else { body }

#let numbered(it) = if it.numbering != none { (it.numbering)() }

#let plain-heading(it) = {
  let scales = if thesis { (1.5, 1.2, 1.05) } else { (1.35, 1.15, 1) }
  set text(size: size * scales.at(it.level - 1, default: 1), weight: "bold", hyphenate: false)
  set text(style: "italic") if it.level > 3
  set text(weight: "regular") if it.level > 4
  set par(justify: false, leading: 0.25em)
  let above = size * (2.1, 1.9).at(it.level - 1, default: 1.6)
  let below = size * if thesis and it.level == 1 { 1.4 } else { 0.85 }
  block(above: above, below: below, sticky: true, if it.numbering == none { it.body } else {
    grid(columns: 2, column-gutter: 0.7em, numbered(it), it.body)
  })
}

#let apa-heading(it) = {
  set text(size: size, weight: "bold")
  set text(style: "italic") if it.level in (3, 5)
  let number = numbered(it)
  set par(first-line-indent: 0pt)
  set align(center) if it.level == 1
  block(spacing: leading, sticky: true, width: 100%, {
    if it.level > 3 { h(indent) }
    if number != none [#number#h(0.6em)]
    it.body
  })
}

#let caption(it) = {
  let label = if it.numbering != none [#it.supplement~#(it.numbering)()]
  let has-text = it.body not in ([], [ ], parbreak())
  set par(justify: false)
  block(sticky: it.position == top, width: 100%, if apa {
    set align(start)
    set par(leading: leading)
    if label != none { strong(label) + linebreak() }
    emph(it.body)
  } else {
    set text(size: 0.9em)
    // One line is centred, and several are flush left.
    box(align(start, [#if label != none { strong(label + if has-text { it.separator }) }#trimmed(it.body)]))
  })
}

#let note(it) = {
  set text(size: size * 0.83, weight: "regular", style: "normal")
  set par(leading: single, spacing: 0.5em, justify: false)
  set par(first-line-indent: 0pt, hanging-indent: 0pt)
  let place = it.note.location()
  let number = numbering(it.note.numbering, ..counter(footnote).at(place))
  let mark = link(place, super(number))
  grid(columns: (if number.len() > 3 { 1.8em } else { 1.4em }, 1fr), mark, it.note.body)
}

#let style(body) = {
  set text(font: settings.fonts, size: size, top-edge: 0.8em, bottom-edge: -0.2em)
  set par(leading: leading, spacing: paragraph-gap, justify: not apa)
  set par(first-line-indent: (amount: indent, all: true)) if apa
  set super(typographic: false, size: 0.68em)
  set sub(typographic: false, size: 0.68em)

  show heading: if apa { apa-heading } else { plain-heading }
  show figure.caption: caption
  show figure: set align(start) if apa
  set figure(gap: 0.8em)

  set footnote.entry(separator: line(length: 30%, stroke: 0.4pt), clearance: 1.2em, gap: 0.35em)
  show footnote.entry: note

  set table(inset: (x: 0.5em, y: 0.35em), stroke: none)
  set table.hline(stroke: 0.4pt)
  show table: it => block(stroke: (y: 0.8pt), it)

  set list(indent: if apa { indent } else { 0.8em }, body-indent: 0.6em)
  set enum(indent: if apa { indent } else { 0.5em }, body-indent: 0.6em)
  show selector.or(list, enum, terms): set par(first-line-indent: 0pt)
  show terms.item: it => {
    block(sticky: true, below: leading, strong(it.term))
    block(above: leading, inset: (left: 1.5em), it.description)
  }

  show quote.where(block: true): it => if apa {
    set par(first-line-indent: (amount: indent, all: false))
    block(inset: (left: indent), width: 100%, it.body + parbreak())
  } else {
    set text(size: size * 0.92)
    block(inset: (x: 1cm), width: 100%, spacing: 1.2em, single-spaced(it.body + parbreak()))
  }

  show raw: set text(hyphenate: false)
  show raw.where(block: true): it => {
    set par(justify: false, leading: 0.3em, first-line-indent: 0pt)
    set align(start)
    block(width: 100%, fill: luma(246), inset: 0.8em, spacing: 1.4em, it)
  }
  show math.equation.where(block: true): set block(breakable: true)
  show math.equation.where(block: true): set par(leading: 0.6em)
  body
}
