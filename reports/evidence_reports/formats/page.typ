// All text arrives as JSON strings, which Typst never reads as markup.
#let doc = json("document.json")
#let ink = rgb("#12355b")
#let rule = 0.4pt + luma(170)
#let text-width = doc.text_width * 1pt
#let title-width = text-width - if doc.logo == none { 0pt } else { (doc.logo.width + 12) * 1pt }
#let paper-width = if doc.paper == "a4" { 210mm } else { 8.5in }

// As a function, each pattern is compiled only once.
#let word-of(least) = regex("\S{" + str(least) + ",}")

// A word that is wider than its place, such as a hash or a path, may break anywhere.
#let fitted(words, width: text-width, size: 10.5pt) = {
  let longest = calc.max(1, int(width / size))
  let words = words.replace("\t", " ")
  // Most text needs no rule, and one for each cell is slow.
  if "\u{200e}" not in words and words.split().all(word => word.len() < longest) { return words }
  show word-of(longest): word => context {
    if measure(word.text).width <= width { word } else {
      word.text.clusters().map(box).join()
    }
  }
  // Every other piece is a right-to-left run. Its marks would get into the text that is copied.
  words.split("\u{200e}").enumerate().map(
    ((index, piece)) => if calc.odd(index) { box(piece) } else { piece },
  ).join()
}

#let marks = block(width: text-width, stroke: 0.9pt, inset: 4pt, align(center, text(
  9pt, weight: "bold", fitted(doc.marks, width: text-width - 8pt),
)))

#let footer = context {
  set text(8.5pt)
  let label = doc.page_label
    .replace("{page}", str(counter(page).get().first()))
    .replace("{pages}", str(counter(page).final().first()))
  block(stroke: (top: rule), inset: (top: 4pt), grid(
    columns: (1fr, auto), gutter: 12pt, fitted(doc.reference, width: 12cm), label,
  ))
}

#let picture(part) = image(
  part.source, width: part.width * 1pt, height: part.height * 1pt, alt: part.description,
)

#let paragraph(part) = {
  let plain = block.with(width: 100%, sticky: part.leads_in)
  let framed = plain.with(breakable: part.text.len() > 1500, inset: 7pt)
  let words = fitted(part.text, width: text-width - 14pt)
  if part.style == "conclusion" {
    framed(fill: luma(242), stroke: (left: 2.5pt + ink), text(weight: "semibold", words))
  } else if part.style == "warning" {
    framed(stroke: 0.9pt, words)
  } else if part.style == "formula" {
    framed(inset: (x: 14pt, y: 2pt), text(font: "DejaVu Sans Mono", 8.5pt, words))
  } else if part.style == "note" {
    plain(text(9pt, words))
  } else {
    plain(par(words))
  }
}

#let data-table(part) = block(breakable: not part.keep_together, sticky: part.leads_in,
  above: if part.caption == "" { 10pt } else { 14pt }, {
  let labelled = part.header == ()
  let size = if labelled { 9.5pt } else { 9pt }
  set text(size)
  set par(leading: 0.45em)
  let cells(row, strong-until) = row.zip(part.columns).enumerate().map(((x, (cell, column))) => {
    let words = fitted(cell, width: column.width * 1pt - 8pt, size: size)
    if x < strong-until { strong(words) } else if labelled and cell == "" { v(28pt) } else { words }
  })
  if part.caption != "" {
    block(sticky: true, below: 5pt, emph(fitted(part.caption)))
  }
  let head = if labelled { () } else {
    (table.header(..cells(part.header, part.header.len()), table.hline(stroke: 0.7pt)),)
  }
  // A row of ordinary height is never cut by the end of a page.
  let rows = part.rows.map(row => cells(row, int(labelled)).map(
    table.cell.with(breakable: row.any(cell => cell.len() > 300 or cell.matches("\n").len() > 8)),
  ))
  set block(above: 5pt)
  table(
    columns: part.columns.map(column => column.width * 1pt),
    align: part.columns.map(column => if column.numeric { right } else { left }),
    inset: (x: 4pt, y: 3.2pt),
    stroke: (x: none, y: rule),
    fill: (_, y) => if y == 0 and not labelled { luma(238) },
    ..head,
    ..rows.flatten(),
  )
})

#set document(title: doc.title, author: if doc.issuer == "" { () } else { doc.issuer })
// With no ligatures and no hyphens, the text can be searched and copied as it was typed.
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", ligatures: false, hyphenate: false,
  overhang: false)
#set par(leading: 0.55em, spacing: 0.85em)
#set block(spacing: 10pt)
#show heading: set text(fill: ink)
#show heading: set block(above: 1.25em, below: 0.7em)
#show heading.where(level: 1): set text(13pt)
#show heading.where(level: 2): set text(11.5pt)
#show heading.where(level: 4): set text(style: "italic", weight: "regular")

#context {
  let marked = doc.marks != ""
  set page(
    paper: doc.paper,
    margin: (
      x: (paper-width - text-width) / 2,
      top: if marked { 15mm + measure(marks).height } else { 20mm },
      bottom: 20mm,
    ),
    header: if marked { marks },
    header-ascent: 4mm,
    footer: footer,
  )
  if doc.has_record {
    pdf.attach(doc.record_name, relationship: "source", mime-type: "application/json",
      description: "The record from which this report was made")
  }
  block(stroke: (bottom: 1pt + ink), inset: (bottom: 7pt), grid(
    columns: (1fr, auto), gutter: 12pt, align: bottom,
    {
      if doc.issuer != "" { block(below: 9pt, fitted(doc.issuer, width: title-width)) }
      text(18pt, weight: "bold", fill: ink, fitted(doc.title, width: title-width, size: 18pt))
    },
    if doc.logo != none { picture(doc.logo) },
  ))
  for part in doc.parts {
    if part.kind == "heading" {
      heading(level: part.level, fitted(part.text, size: 13pt))
    } else if part.kind == "paragraph" {
      paragraph(part)
    } else if part.kind == "bullets" {
      list(indent: 4pt, spacing: 0.7em, ..part.items.map(fitted.with(width: text-width - 20pt)))
    } else if part.kind == "grid" {
      data-table(part)
    } else if part.kind == "picture" and part.caption == "" {
      block(spacing: 6pt, width: 100%, sticky: part.leads_in, align(center, picture(part)))
    } else if part.kind == "picture" {
      block(breakable: false, above: 12pt, below: 12pt, width: 100%, {
        align(center, picture(part))
        block(above: 5pt, text(9pt, emph(fitted(part.caption))))
      })
    } else {
      pagebreak(weak: true)
    }
  }
}
