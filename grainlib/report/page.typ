// Sets the blocks that pdf.py describes. All words arrive as strings, which Typst never reads as markup.
#let report = json("report.json")
#let (ink, accent, grid-line) = report.colours.map(rgb)
#let quiet = ink.lighten(35%)

#set document(title: report.title + " " + report.reference)
#set text(font: report.fonts, size: 9pt, fill: ink, ligatures: false, number-width: "tabular")
#set par(leading: 0.55em)
#set list(indent: 2pt, spacing: 0.7em)
// A hash or a long file name has no space to break at.
#show regex("[!-~]{30,}"): word => word.text.clusters().map(box).join()
#show heading: title => block(above: 16pt, below: 7pt, sticky: true, text(11pt, fill: accent, title.body))
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 16mm, bottom: 22mm),
  footer: context {
    set text(7.5pt, fill: quiet)
    line(length: 100%, stroke: 0.5pt + grid-line)
    v(-4pt)
    grid(columns: (1fr, auto), gutter: 12pt, report.footer, counter(page).display((x, y) => [Page #x of #y], both: true))
  },
)

#let key(entries) = text(7.5pt, fill: quiet, {
  for (words, colour) in entries {
    box[#box(square(size: 6pt, fill: rgb(colour), stroke: 0.3pt + quiet)) #words]
    h(9pt, weak: true)
    sym.zws
  }
})

#let facts(rows) = grid(
  columns: (auto, 1fr), column-gutter: 10pt, row-gutter: 6pt,
  ..rows.map(((name, value)) => (text(fill: quiet, name), value)).flatten(),
)

// Positions are shares of the plot's width and height.
#let chart(plot) = block(breakable: false, {
  set text(7.5pt)
  let height = 32mm
  let centred(body) = box(width: 0pt, align(center, box(width: 30mm, body)))
  strong(plot.title)
  pad(left: 9mm, right: 2mm, top: 1mm, bottom: 4mm, block(width: 100%, height: height, {
    for (y, label) in plot.y_ticks {
      place(dy: (1 - y) * height, line(length: 100%, stroke: 0.5pt + if y == 0 { quiet } else { grid-line }))
      place(dx: -11mm, dy: (1 - y) * height - 2.5pt, box(width: 10mm, align(right, label)))
    }
    for (x, label) in plot.x_ticks { place(dx: x * 100%, dy: height + 4pt, centred(label)) }
    for (x, width, y, colour) in plot.bars {
      place(bottom, dx: x * 100%, rect(width: width * 100%, height: y * height, fill: rgb(colour)))
    }
    for (points, colour) in plot.lines {
      let (first, ..rest) = points.map(((x, y)) => (x * 100%, (1 - y) * height))
      place(curve(stroke: 0.6pt + rgb(colour), curve.move(first), ..rest.map(curve.line)))
    }
  }))
  v(-4pt)
  align(center)[#text(fill: quiet, plot.x_title) \ #key(plot.key)]
})

#let draw = (
  heading: part => heading(part.text),
  note: part => block(text(7.5pt, fill: quiet, part.text)),
  listing: part => text(8pt, raw(part.text, block: true)),
  list: part => list(..part.items),
  facts: part => grid(columns: (1fr,) * part.columns.len(), gutter: 14pt, ..part.columns.map(facts)),
  verdicts: part => for (verdict, reason) in part.verdicts { block(spacing: 8pt)[#strong(verdict + ".") #reason] },
  answer: part => block(width: 100%, fill: accent.lighten(93%), radius: 3pt, inset: 11pt, grid(
    columns: part.figures.len(), column-gutter: 1fr, row-gutter: 7pt, align: left + bottom,
    ..part.figures.map(((name, _)) => text(8pt, fill: quiet, name)),
    ..part.figures.enumerate().map(((place, (_, value))) => {
      if place == 0 { text(24pt, fill: accent, strong(value)) } else { text(13pt, value) }
    }),
  )),
  table: part => text(8pt, table(
    columns: part.aligns.map(side => if side == "wide" { 1fr } else { auto }),
    align: (x, y) => (if part.aligns.at(x) == "right" { right } else { left }) + if y == 0 { bottom } else { top },
    stroke: (_, y) => (bottom: 0.5pt + if y == 0 { quiet } else { grid-line }),
    inset: (x, _) => (left: if x == 0 { 0pt } else { 12pt }, right: 0pt, y: 4pt),
    table.header(..part.header.map(strong)),
    ..part.rows.flatten(),
  )),
  charts: part => block(above: 14pt, grid(columns: (1fr,) * part.columns, gutter: 14pt, ..part.plots.map(chart))),
  pictures: part => {
    block(sticky: true, key(part.key))
    grid(columns: (1fr, 1fr), gutter: 9pt, ..part.pictures.map(picture => block(breakable: false, {
      image(picture.file, width: 100%, height: calc.min(picture.aspect, 1) * 85mm, fit: "contain", alt: picture.caption)
      v(-6pt)
      text(7.5pt, picture.caption)
    })))
  },
)

#grid(
  columns: (auto, 1fr, auto), align: (horizon, horizon, right + horizon),
  if report.has_logo { pad(right: 10pt, image("logo.png", height: 14mm, width: report.logo_aspect * 14mm, fit: "contain")) },
  [#text(12pt, strong(report.lab_name)) \ #text(8pt, fill: quiet, report.lab_address)],
  pad(left: 12pt)[#text(15pt, strong(report.title)) \ #report.reference],
)
#line(length: 100%, stroke: 1pt + accent)
#for notice in report.notices {
  block(width: 100%, spacing: 6pt, fill: rgb("#fff4e0"), radius: 3pt, inset: 7pt, text(fill: rgb("#6b3f00"), strong(notice)))
}
#for part in report.blocks { draw.at(part.kind)(part) }
#block(above: 14pt, width: 100%, align(center, text(7.5pt, fill: quiet)[End of report]))
