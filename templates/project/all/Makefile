# make pdf, docx, html or latex writes build/thesis.*; make check only reports.
THESIS_CITE ?= thesis-cite

.PHONY: pdf docx html latex draft watch check

pdf docx html latex:
	$(THESIS_CITE) build --to $@

draft:
	$(THESIS_CITE) build --draft

watch:
	$(THESIS_CITE) build --draft --watch

check:
	$(THESIS_CITE) check
