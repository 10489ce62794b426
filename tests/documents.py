"""Real PDFs for the tests, set by Typst."""

import typst


def pdf_of(source):
    return typst.compile(source.encode(), ignore_system_fonts=True)


def article(title, *pages, first_page=1):
    """One text a page, under a running head with the page's number."""
    head = f"context [Coastal Notes #h(1fr) #(here().page() + {first_page - 1})]"
    return pdf_of(
        f'#set page(paper: "a5", header: {head})\n#counter(page).update({first_page})\n'
        f"#text(18pt)[{title}]\n\n" + "\n#pagebreak()\n".join(pages)
    )


PROSE = (
    "The warden walks the length of the dyke at every low water and notes where the turf has "
    "slipped, where moles have been at work and where driftwood has come to rest. "
)


def numbered(*numbers, place="header", line="Coastal Notes #h(1fr) {}", labels=None):
    """A page of prose for each number. None leaves the margin empty.

    `labels` is the number that the file, whatever is printed, gives its first page.
    """
    pages = [
        f"#page({place}: [{'' if number is None else line.format(number)}])[{PROSE * 4}]"
        for number in numbers
    ]
    counted = f'#set page(numbering: "1", footer: none)\n#counter(page).update({labels})\n'
    return pdf_of('#set page(paper: "a5")\n' + counted * bool(labels) + "\n".join(pages))


#: Typst for a page that is all picture.
SCAN = (
    '#page(margin: 0pt, header: none, image(bytes((90, 200, 200, 90)), format: (encoding: "luma8", '
    'width: 2, height: 2), width: 100%, height: 100%, fit: "stretch"))'
)


def drawn(*pages):
    """A PDF from content streams, for what other programs write and Typst does not."""
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for stream in pages:
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F {font}>>>>>>"
        )
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode("cp1252")


def at(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"
