"""Real PDFs for the tests, set by Typst."""

import typst


def pdf_of(source):
    return typst.compile(source.encode(), ignore_system_fonts=True)


def article(title, *pages, first_page=1):
    """One text a page, under a running head with the page's number."""
    head = 'context [Coastal Notes #h(1fr) #counter(page).display("1")]'
    return pdf_of(
        f'#set page(paper: "a5", header: {head})\n#counter(page).update({first_page})\n'
        f"#text(18pt)[{title}]\n\n" + "\n#pagebreak()\n".join(pages)
    )
